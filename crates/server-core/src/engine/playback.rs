//! Plays the requests of a capture, as the game's capture player does
//! (ge/extensions/tech/capturePlayer.lua).
//!
//! [`Engine::play_request`] serves a player's next request. The rest of this file paces a capture
//! that Lua has started, by the frames of the running server. The `play` command paces its own.

use backend_api::{Playback, PlaybackEnd, Sender};
use tcom_capture::{DueRequest, PlayError, Player};
use tcom_protocol::messages::GetPlayerVehicleID;
use tcom_protocol::{Dialect, Request, table};

use super::{Engine, LocalAnswer};

/// The most requests in one frame, so that a capture without pauses does not hold up the clients.
const MAX_REQUESTS_PER_FRAME: usize = 32;
/// A request counts as due this much early, so that rounding does not cost it a frame.
const TIME_TOLERANCE_S: f64 = 1e-6;

/// A request of a capture that has been served. Its replies have yet to be written down, with
/// [`Player::write_replies`].
pub struct PlayedRequest {
    /// The request, with the name of the vehicle that it went to.
    pub request: DueRequest,
    /// The replies, and the frames that the request asks for.
    pub answer: LocalAnswer,
}

impl Engine<'_> {
    /// Serves a request that a player has given out, and writes the request down.
    pub(crate) fn play_request(
        &mut self,
        player: &mut Player,
        mut request: DueRequest,
        sender: Sender,
    ) -> Result<PlayedRequest, PlayError> {
        if request.is_for_players_vehicle() {
            let asking = Request::of(GetPlayerVehicleID::TYPE, table! {});
            let answer = self.serve_local(None, &asking, &Dialect::default(), sender);
            request.name_players_vehicle(answer.replies.first().map(|reply| &reply.0));
        }
        let answer = self.serve_local(
            request.vehicle(),
            request.request(),
            &request.dialect,
            sender,
        );
        player.write_request(&request)?;
        Ok(PlayedRequest { request, answer })
    }

    /// Takes a playback that has not ended out of this engine, for another one to go on with.
    pub(crate) fn take_playback(&mut self) -> Option<Playback> {
        self.playback.take()
    }

    /// Lets the frames of a client's `Step` move the world while a capture plays in a pause.
    pub(super) fn add_playback_frames(&mut self, frames: u32) {
        if let Some(playback) = &mut self.playback {
            playback.position.step_frames += u64::from(frames);
        }
    }

    /// Whether the frame that is about to run is one of the world, and not only of a playback.
    pub(super) fn does_frame_move_world(&mut self) -> bool {
        let Some(playback) = &mut self.playback else {
            return true;
        };
        let is_stepped = playback.position.step_frames > 0;
        playback.position.step_frames = playback.position.step_frames.saturating_sub(1);
        is_stepped || self.backend.pace().running
    }

    /// Plays the requests that are due after one more frame.
    pub(super) fn advance_playback(&mut self) {
        let Some(mut playback) = self.playback.take() else {
            return;
        };
        let end = match self.play_due_requests(&mut playback) {
            Ok(None) => {
                self.playback = Some(playback);
                return;
            }
            Ok(Some(end)) => end,
            Err(error) => PlaybackEnd::Failed(error.to_string()),
        };
        let Playback { player, on_end, .. } = playback;
        self.apply_background_effects(on_end(player, end));
    }

    /// Returns the way in which the playback has ended, if it has.
    fn play_due_requests(
        &mut self,
        playback: &mut Playback,
    ) -> Result<Option<PlaybackEnd>, PlayError> {
        playback.position.now_s += self.backend.pace().frames_per_s.recip();
        playback.position.awaited_frames = playback.position.awaited_frames.saturating_sub(1);
        let now_s = playback.position.now_s;
        let player = &mut playback.player;

        for _ in 0..MAX_REQUESTS_PER_FRAME {
            if playback.position.awaited_frames > 0 {
                break;
            }
            let Some(next) = player.peek(now_s)? else {
                return Ok(Some(PlaybackEnd::Finished));
            };
            if next.due_s > now_s + TIME_TOLERANCE_S {
                break;
            }
            if next.is_quit {
                return Ok(Some(PlaybackEnd::ReachedQuit));
            }

            let Some(request) = player.take(now_s, None) else {
                break;
            };
            let played = self.play_request(player, request, Sender::Game)?;
            player.write_replies(&played.request, played.answer.replies, now_s, None)?;
            playback.position.awaited_frames = played.answer.frames;
            playback.position.step_frames += u64::from(played.answer.frames);
        }
        Ok(None)
    }

    /// Ends a playback because the game restarts. Nobody is left to report a failure to.
    pub(super) fn interrupt_playback(&mut self) {
        if let Some(playback) = self.playback.take() {
            let Playback { player, on_end, .. } = playback;
            on_end(player, PlaybackEnd::Interrupted);
        }
    }
}

impl Drop for Engine<'_> {
    fn drop(&mut self) {
        self.interrupt_playback();
    }
}
