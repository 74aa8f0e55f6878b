//! Files in and out, for a server that started before the checkout and can mount nothing.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::body::Body as Stream;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::body::next_chunk;
use crate::shelf::{Item, Name, Shelf};
use crate::{Error, Parts, Reply, Routes, State, aside};

/// Of all uploads together.
const MAX_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 10_000;

/// The shelves. The first has copies of what went into the user folder, for after a reset.
const FILES: &str = "files";
const SCENARIOS: &str = "scenarios";
pub const CAPTURES: &str = "captures";

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Files";
    routes
        .add("GET /files", list_files, "The files in the user folder")
        .returns::<FileList>();
    routes
        .add(
            "GET /results",
            list_results,
            "The logs and exports that a reset would delete",
        )
        .details(
            "They are the files of a temporary user folder that are neither scenarios nor uploads.",
        )
        .returns::<FileList>();
    routes
        .add(
            "GET /files/{*path}",
            get_file,
            "Download a file of the user folder",
        )
        .returns_file();
    routes
        .add(
            "PUT /files/{*path}",
            put_file,
            "Put a file into the user folder",
        )
        .takes_file()
        .returns::<FileList>();
    routes
        .add(
            "DELETE /files/{*path}",
            delete_file,
            "Delete a file of the user folder",
        )
        .returns::<FileList>();
    routes
        .add("PUT /scenarios/{*path}", put_data_file, "Upload a level, a vehicle, a scenario or a Lua module")
        .details(
            "Its path is that which it would have under `--scenarios`. Upload a map before the level that names it.",
        )
        .takes_file()
        .returns::<FileList>();
    routes
        .add(
            "DELETE /scenarios/{*path}",
            delete_data_file,
            "Delete an uploaded data file",
        )
        .returns::<FileList>();
    routes
        .add(
            "PUT /captures/{*path}",
            put_capture,
            "Upload a capture, or one of its attachments",
        )
        .takes_file()
        .returns::<FileList>();
    routes
        .add(
            "DELETE /captures/{*path}",
            delete_capture,
            "Delete an uploaded capture",
        )
        .returns::<FileList>();
}

/// Where uploads are kept. Dropping it deletes them.
#[derive(Debug)]
pub struct Uploads {
    folder: Arc<TempDir>,
    user_folder: Shelf,
    /// Whether all else in the user folder is the clients' doing, and goes with a reset.
    owns_user_folder: bool,
    turn: tokio::sync::Mutex<()>,
}

/// The copies of what was uploaded into the user folder. They last as long as this does, even once
/// the API has ended.
#[derive(Debug)]
pub struct UploadedFiles(Arc<TempDir>);

impl Uploads {
    /// `user_folder` is the root of the paths in messages.
    pub fn new(user_folder: PathBuf, owns_user_folder: bool) -> io::Result<Self> {
        let folder = TempDir::with_prefix("beamng-mock-uploads-")
            .map_err(platform::blame_temporary_folder)?;
        std::fs::create_dir(folder.path().join(SCENARIOS))?;
        Ok(Self {
            folder: folder.into(),
            user_folder: Shelf::new(user_folder),
            owns_user_folder,
            turn: Default::default(),
        })
    }

    /// The folder of uploaded data files.
    pub fn scenarios(&self) -> PathBuf {
        self.shelf(SCENARIOS).path().to_owned()
    }

    /// The copies by which an upload is told from a client's result.
    pub fn user_files(&self) -> UploadedFiles {
        UploadedFiles(self.folder.clone())
    }

    pub(crate) fn shelf(&self, name: &str) -> Shelf {
        Shelf::new(self.folder.path().join(name))
    }

    pub(crate) fn restore_user_folder(&self) -> io::Result<()> {
        let uploaded = self.shelf(FILES);
        self.owns_user_folder
            .then(|| self.user_folder.empty())
            .transpose()?;
        let mut names = uploaded
            .list()?
            .into_iter()
            .filter(|_| self.owns_user_folder)
            .flat_map(|item| Name::new(item.path));
        names.try_for_each(|name| self.user_folder.put(&name, uploaded.open(&name)?))
    }

    /// An upload that it will replace does not count.
    async fn receive(&self, shelf: &str, name: &Name, body: Stream) -> Result<File, Error> {
        let (mut all, own_path) = (self.shelf("").list()?, format!("{shelf}/{}", name.as_str()));
        all.retain(|item| item.path != own_path);
        let mut used_bytes: u64 = all.iter().map(|item| item.bytes).sum();
        let file = tempfile::tempfile().map_err(platform::blame_temporary_folder)?;
        let (mut file, mut chunks) = (tokio::fs::File::from_std(file), body.into_data_stream());
        loop {
            if used_bytes > MAX_BYTES || all.len() >= MAX_FILES {
                let cause = format!(
                    "there is room for {MAX_FILES} uploads of {MAX_BYTES} bytes in all; delete some"
                );
                return Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            let Some(chunk) = next_chunk(&mut chunks).await? else {
                break;
            };
            used_bytes += chunk.len() as u64;
            file.write_all(&chunk)
                .await
                .map_err(platform::blame_temporary_folder)?;
        }
        file.flush().await?;
        let mut file = file.into_std().await;
        Ok(file.rewind().map(|()| file)?)
    }
}

/// The paths and sizes of what clients have made in a user folder, scenarios aside.
pub fn results_in(
    user_folder: &std::path::Path,
    uploaded: Option<&UploadedFiles>,
) -> io::Result<Vec<(String, u64)>> {
    let all = Shelf::new(user_folder).list()?;
    let scenario_files: BTreeSet<_> = all
        .iter()
        .filter_map(|item| scenario_of_prefab(&item.path))
        .flatten()
        .collect();
    let is_upload = |Item { path, bytes }: &Item| {
        let Some(copy) = uploaded.map(|UploadedFiles(folder)| folder.path().join(FILES).join(path))
        else {
            return false;
        };
        copy.metadata().is_ok_and(|copy| copy.len() == *bytes)
            && std::fs::read(copy).ok() == std::fs::read(user_folder.join(path)).ok()
    };
    let results = all
        .into_iter()
        .filter(|item| !scenario_files.contains(&item.path) && !is_upload(item));
    Ok(results.map(|item| (item.path, item.bytes)).collect())
}

/// If that is the path of a created scenario's prefab: that path, and that of its info file.
fn scenario_of_prefab(path: &str) -> Option<[String; 2]> {
    let stem = path
        .strip_suffix(".prefab.json")
        .or_else(|| path.strip_suffix(".prefab"))?;
    let is_among_scenarios = matches!(
        path.split('/').collect::<Vec<_>>()[..],
        ["levels", _, "scenarios", ..]
    );
    is_among_scenarios.then(|| [path.to_owned(), format!("{stem}.json")])
}

#[derive(Serialize, JsonSchema)]
struct FileList {
    files: Vec<Item>,
}

/// Changes one file of a shelf: `body` is its new contents, or else it is deleted. Gives what the
/// shelf then holds.
async fn edit(
    api: State,
    shelf: &'static str,
    path: String,
    body: Option<Stream>,
    apply: fn(&Parts, Shelf, &Name, Option<File>) -> Result<Shelf, Error>,
) -> Reply<FileList> {
    let (name, own) = (Name::new(path)?, api.0.clone());
    let _turn = api.parts.uploads.turn.lock().await;
    let file = match body {
        Some(body) => Some(api.parts.uploads.receive(shelf, &name, body).await?),
        None => None,
    };
    aside(move || {
        Ok(Json(FileList {
            files: apply(&own.parts, own.parts.uploads.shelf(shelf), &name, file)?.list()?,
        }))
    })
    .await
}

fn store(shelf: &Shelf, name: &Name, file: Option<File>) -> io::Result<()> {
    file.map_or_else(|| shelf.remove(name), |file| shelf.put(name, file))
}

pub async fn download(file: File) -> Result<Response, Error> {
    // It may still grow.
    let length = file.metadata()?.len();
    let body = Stream::from_stream(ReaderStream::with_capacity(
        tokio::fs::File::from_std(file).take(length),
        64 << 10,
    ));
    Ok((
        [
            (CONTENT_TYPE, "application/octet-stream"),
            (CONTENT_LENGTH, &length.to_string()),
        ],
        body,
    )
        .into_response())
}

async fn list_files(api: State) -> Reply<FileList> {
    aside(move || {
        Ok(Json(FileList {
            files: api.parts.uploads.user_folder.list()?,
        }))
    })
    .await
}

async fn list_results(api: State) -> Reply<FileList> {
    aside(move || {
        let uploads = &api.parts.uploads;
        let mut files = Vec::new();
        if uploads.owns_user_folder {
            let results = results_in(uploads.user_folder.path(), Some(&uploads.user_files()))?;
            files.extend(
                results
                    .into_iter()
                    .map(|(path, bytes)| Item { path, bytes }),
            );
        }
        Ok(Json(FileList { files }))
    })
    .await
}

async fn get_file(api: State, Path(path): Path<String>) -> Result<Response, Error> {
    download(api.parts.uploads.user_folder.open(&Name::new(path)?)?).await
}

fn edit_user_file(
    Parts { uploads, .. }: &Parts,
    copies: Shelf,
    name: &Name,
    file: Option<File>,
) -> Result<Shelf, Error> {
    let is_kept = file.is_some();
    store(&uploads.user_folder, name, file)?;
    match is_kept {
        true => copies.put(name, uploads.user_folder.open(name)?)?,
        false => drop(copies.remove(name)),
    }
    Ok(uploads.user_folder.clone())
}

async fn put_file(api: State, Path(path): Path<String>, body: Stream) -> Reply<FileList> {
    edit(api, FILES, path, Some(body), edit_user_file).await
}

async fn delete_file(api: State, Path(path): Path<String>) -> Reply<FileList> {
    edit(api, FILES, path, None, edit_user_file).await
}

fn edit_data_file(
    Parts { factory, .. }: &Parts,
    shelf: Shelf,
    name: &Name,
    file: Option<File>,
) -> Result<Shelf, Error> {
    let path = name.as_str().to_lowercase();
    let is_read = match (
        path.rsplit_once('.').unwrap_or_default().1,
        path.rsplit_once('/').unwrap_or_default().0,
    ) {
        ("toml", folder) => ["", "levels", "vehicles"].contains(&folder),
        ("lua", _) => name.as_str().starts_with("lua/"),
        _ => true,
    };
    if !is_read {
        return Err(Error::bad(
            "nothing would read it there; use *.toml, levels/*.toml, vehicles/*.toml or lua/",
        ));
    }
    let before = shelf.open(name).ok();
    store(&shelf, name, file)?;
    if let Err(cause) = factory.reload_content() {
        store(&shelf, name, before)?;
        return Err(Error::bad(shelf.without_folder(&cause)));
    }
    Ok(shelf)
}

async fn put_data_file(api: State, Path(path): Path<String>, body: Stream) -> Reply<FileList> {
    edit(api, SCENARIOS, path, Some(body), edit_data_file).await
}

async fn delete_data_file(api: State, Path(path): Path<String>) -> Reply<FileList> {
    edit(api, SCENARIOS, path, None, edit_data_file).await
}

fn edit_capture(_: &Parts, shelf: Shelf, name: &Name, file: Option<File>) -> Result<Shelf, Error> {
    Ok(store(&shelf, name, file).map(|()| shelf)?)
}

async fn put_capture(api: State, Path(path): Path<String>, body: Stream) -> Reply<FileList> {
    edit(api, CAPTURES, path, Some(body), edit_capture).await
}

async fn delete_capture(api: State, Path(path): Path<String>) -> Reply<FileList> {
    edit(api, CAPTURES, path, None, edit_capture).await
}
