//! The rule for which replies may hold NaN, shared by the fuzz targets and the tests.

/// Returns whether `request` fetches samples of a roads sensor, which has NaN for what it has not
/// measured, as in the game. No other reply may hold a number that is not finite.
pub fn may_reply_with_nan(request: &tcom_protocol::Request) -> bool {
    matches!(
        request.kind(),
        Some("PollRoadsSensorGE" | "PollRoadsSensorVE" | "CollectAdHocPollRequestRoadsSensor")
    )
}
