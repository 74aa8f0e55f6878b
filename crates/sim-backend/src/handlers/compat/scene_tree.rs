//! The requests with which older clients read the scene tree: first its outline, and then each
//! node.

use tcom_protocol::Failure;
use tcom_protocol::messages::{GetObjectArgs, NoArgs, SceneNodeReply};

use crate::handlers::Context;
use crate::handlers::scene_tree::{describe_tree, find_node};

pub fn get_scene_tree(context: &mut Context, _: NoArgs) -> Result<SceneNodeReply, Failure> {
    let node = describe_tree(context, |node| node.header())?;
    Ok(SceneNodeReply { node })
}

pub fn get_object(context: &mut Context, args: GetObjectArgs) -> Result<SceneNodeReply, Failure> {
    let node = find_node(context.game, args.id)
        .ok_or_else(|| Failure::value_error(format!("Unknown object ID: {}", args.id)))?;
    Ok(SceneNodeReply {
        node: node.full_description(),
    })
}
