//! The polls, getters and setters that rendered sensors share.

use sim_core::World;
use sim_core::sensors::RenderInput;
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, Data, NamedSensorArgs, NamedVector, PollRenderedArgs,
    SetIsVisualisedArgs, SetMaxPendingRequestsArgs, SetUpdatePriorityArgs, SetUpdateTimeArgs,
};

use super::ad_hoc;
use crate::handlers::{Context, Response};
use crate::sensors::{AdHocReading, Device, PendingReading, RenderedSensor};

/// The response to a request for a reading of type `T`. It has no data if the sensor is not open.
pub type ReadingResponse<T> = Response<Data<Option<T>>>;

/// Renders a reading of the device `D` for a reply. The input is `None` if the sensor has never
/// been due.
pub type Render<D, T> = fn(&D, Option<&RenderInput>) -> T;

/// Replies with the named sensor's latest reading, as `render` makes it.
///
/// If the poll asks for shared memory and the sensor has some, the reading goes there instead.
/// `describe_shared` then makes the reply from the sizes that [`Device::write_shared`] gives
/// (ge/extensions/tech/techCore.lua).
pub fn poll<D: Device, T: Send + 'static>(
    context: &mut Context,
    args: PollRenderedArgs,
    render: Render<D, T>,
    describe_shared: fn(&[usize]) -> T,
) -> Result<ReadingResponse<T>, Failure> {
    let Some((sensor, _)) = find(context, args.name)? else {
        return Ok(Response::Now(Data(None)));
    };
    let reading = sensor.latest.clone();
    if !args.is_using_shared_memory || reading.shared_memory.is_none() {
        return reply_with_reading(context, reading, render);
    }
    Ok(Response::Later(Box::new(move |pool| {
        let sizes = reading.render_on(pool, PendingReading::write_to_shared_memory)?;
        Ok(Data(Some(describe_shared(&sizes))))
    })))
}

/// Replies with the named sensor's latest reading, for a kind whose polls never use shared memory.
pub fn poll_inline<D: Device, T: Send + 'static>(
    context: &mut Context,
    args: NamedSensorArgs,
    render: Render<D, T>,
) -> Result<ReadingResponse<T>, Failure> {
    let Some((sensor, _)) = find(context, args.name)? else {
        return Ok(Response::Now(Data(None)));
    };
    let reading = sensor.latest.clone();
    reply_with_reading(context, reading, render)
}

/// Replies with an ad-hoc reading, as `render` makes it.
pub fn collect_ad_hoc<D: Device, T: Send + 'static>(
    context: &mut Context,
    args: AdHocReadingArgs,
    render: Render<D, T>,
) -> Result<ReadingResponse<T>, Failure> {
    match ad_hoc::collect(context, args)? {
        Some(AdHocReading::Rendered(reading)) => reply_with_reading(context, *reading, render),
        _ => Ok(Response::Now(Data(None))),
    }
}

/// Has a reading rendered on another thread, and sent as the `data` of the reply.
pub fn reply_with_reading<D: Device, T: Send + 'static>(
    context: &Context,
    reading: PendingReading,
    render: Render<D, T>,
) -> Result<ReadingResponse<T>, Failure> {
    reading
        .device
        .check_memory_for_reply()
        .map_err(|cause| context.over_budget(&cause))?;
    Ok(Response::Later(Box::new(move |pool| {
        reading.render_on(pool, |reading| {
            let data = render(reading.device_as(), reading.input.as_ref());
            Ok(Data(Some(data)))
        })
    })))
}

pub fn get_position(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<NamedVector>>, Failure> {
    get(context, args.name, |sensor, world| {
        sensor.attachment.pose(world).position.to_array().into()
    })
}

pub fn get_direction(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<NamedVector>>, Failure> {
    get(context, args.name, |sensor, world| {
        sensor.attachment.pose(world).axes.y_axis.to_array().into()
    })
}

pub fn get_update_time(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<f64>>, Failure> {
    get(context, args.name, |sensor, _| sensor.update_interval_s)
}

pub fn get_priority(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<f64>>, Failure> {
    get(context, args.name, |sensor, _| sensor.priority)
}

pub fn get_max_pending_requests(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<f64>>, Failure> {
    get(context, args.name, |sensor, _| sensor.max_pending_requests)
}

pub fn get_is_visualised(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<bool>>, Failure> {
    get(context, args.name, |sensor, _| sensor.is_visualised)
}

pub fn set_update_time(context: &mut Context, args: SetUpdateTimeArgs) -> Result<Ack, Failure> {
    set_and_restart(context, args.name, |sensor, _| {
        sensor.update_interval_s = args.interval.0
    })
}

pub fn set_priority(context: &mut Context, args: SetUpdatePriorityArgs) -> Result<Ack, Failure> {
    set(context, args.name, |sensor, _| {
        sensor.priority = args.priority
    })
}

pub fn set_max_pending_requests(
    context: &mut Context,
    args: SetMaxPendingRequestsArgs,
) -> Result<Ack, Failure> {
    set(context, args.name, |sensor, _| {
        sensor.max_pending_requests = args.count
    })
}

pub fn set_is_visualised(context: &mut Context, args: SetIsVisualisedArgs) -> Result<Ack, Failure> {
    set(context, args.name, |sensor, _| {
        sensor.is_visualised = args.is_visualised
    })
}

/// Returns the named sensor and the world, or `None` if the sensor is not open.
pub fn find<'a>(
    context: &'a mut Context,
    name: &str,
) -> Result<Option<(&'a mut RenderedSensor, &'a World)>, Failure> {
    let Some(key) = context.find_open_sensor(name)? else {
        return Ok(None);
    };
    let game = &mut *context.game;
    let sensor = game.sensors.rendered.get_mut(&key);
    Ok(sensor.map(|sensor| (sensor, &game.world)))
}

/// Replies with the value that `read` takes from the named sensor. The reply has no data if the
/// sensor is not open.
pub fn get<T>(
    context: &mut Context,
    name: &str,
    read: impl FnOnce(&RenderedSensor, &World) -> T,
) -> Result<Data<Option<T>>, Failure> {
    let found = find(context, name)?;
    Ok(Data(found.map(|(sensor, world)| read(sensor, world))))
}

/// Applies `change` to the named sensor, if it is open.
fn set(
    context: &mut Context,
    name: &str,
    change: impl FnOnce(&mut RenderedSensor, &World),
) -> Result<Ack, Failure> {
    if let Some((sensor, world)) = find(context, name)? {
        change(sensor, world);
    }
    Ok(Ack)
}

/// Applies `change` to the named sensor and takes a new reading, so that the change shows in the
/// next poll even if no time passes.
pub fn set_and_restart(
    context: &mut Context,
    name: &str,
    change: impl FnOnce(&mut RenderedSensor, &World),
) -> Result<Ack, Failure> {
    set(context, name, |sensor, world| {
        change(sensor, world);
        sensor.restart(world);
    })
}
