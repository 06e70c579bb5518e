/* Channels are in-order queues that streams share. A compute channel starts its head once that is
 * ready, without waiting for it to end. Copy engines choose among the heads of the copy channels.
 *
 * A call that uses a channel is given one, waits for room in it, enters it when it is issued, and
 * leaves it when it is done. Between two events, no engine is idle while one of its channels has a
 * piece to offer, and no compute channel's head is ready. */
#ifndef CEVAL_SIM_ENGINE_DEVICE_CHANNELS_H
#define CEVAL_SIM_ENGINE_DEVICE_CHANNELS_H

#include "sim/engine/behaviour.h"
#include "sim/engine/device/device.h"

/* The streams' side: none has a channel yet. */
bool cv_channels_open(cv_sim *sim);
/* Gives a new device its channels and engines, as its profile says. */
bool cv_add_channels(cv_sim *sim, cv_device *device);
bool cv_has_channels(const cv_device *device, cv_unit unit);

/* Gives the call that stream's channel for that unit; none if it is not a device's unit. */
void cv_choose_channel(cv_sim *sim, uint32_t call, uint32_t stream, cv_unit unit);
/* Before it is entered: a later call takes over a call's compute channel. */
void cv_pass_channel_on(cv_sim *sim, uint32_t from, uint32_t to);
/* False if its channel is full. Its thread is then woken when a call leaves, and must ask again. */
bool cv_channel_has_room(cv_sim *sim, uint32_t call);
/* Counts the call as pending in its channel, if it has one. With `queued`, it also takes its turn.
 */
void cv_enter_channel(cv_sim *sim, uint32_t call, bool queued);
/* These two need a call that has a channel. */
void cv_leave_channel(cv_sim *sim, uint32_t call);
/* Starts what can start from its channel, after it became ready or more of it was staged. */
void cv_serve_channel(cv_sim *sim, uint32_t call);

/* Whether the call, which is in a channel, has stood at its head since `time`, with nothing before
 * it left for the channel to wait for. */
bool cv_heads_channel_since(const cv_sim *sim, uint32_t call, cv_time time);

/* The download that holds an engine while none is idle, or CV_NONE. */
uint32_t cv_download_in_the_way(const cv_sim *sim, const cv_device *device);
/* The share of the time for which the engines' current copy of that unit carries data; 0 if none.
 */
double *cv_engine_duty(const cv_device *device, cv_unit unit);
/* A piece has ended. First release its engine, which was busy since `began` and lost that much to
 * sharing. Then finish the copy, so that the engine can stay on the channel for its successor. Then
 * let the engine go on. */
void cv_release_engine(cv_sim *sim, uint32_t call, uint32_t engine, cv_time began, cv_time lost);
void cv_engine_goes_on(cv_sim *sim, uint32_t call, uint32_t engine, bool last_piece);

#endif
