#include "sim/engine/statements/pageable.h"

#include "sim/engine/device/caches.h"
#include "sim/engine/device/channels.h"
#include "sim/engine/host/cold_calls.h"
#include "sim/engine/host/staging.h"
#include "sim/engine/order/operations.h"
#include "sim/engine/order/streams.h"
#include "sim/engine/statements/ends.h"

/* 0 if the schedule gives neither the copy's time nor its rate. */
static double given_byte_time(cv_sim *sim, uint32_t index, const cv_pieces *pieces) {
    const cv_call *call = &sim->calls[index];
    const double rate = cv_detail_at(sim, index)->rate;
    if (!(call->flags & CV_TIMED) || call->bytes <= pieces->piece)
        return rate > 0 ? 1 / rate : 0;
    const cv_data_path *path = cv_copy_path(sim, index);
    return path ? cv_staging_pace(cv_device_of(sim, index)->value, pieces, call->kind == CV_H2D,
                                  path->rate, call->time)
                : 0;
}

static double byte_time(cv_sim *sim, const cv_stager *stager) {
    const cv_call *call = &sim->calls[stager->call];
    const double *host = cv_device_of(sim, stager->call)->host_value;
    if (stager->byte_time > 0)
        return stager->byte_time;
    if (call->kind == CV_H2D)
        return cv_stage_byte_time(sim, host);
    if (call->flags & CV_TIMED)
        return 0;
    if ((double)call->bytes <= cv_device_of(sim, stager->call)->value[CV_SET_SMALL_PAGEABLE_SIZE] &&
        !isinf(host[CV_SET_UNSTAGE_SMALL_RATE]))
        return 1 / host[CV_SET_UNSTAGE_SMALL_RATE];
    return 1 / host[(double)stager->done < stager->pieces.room ? CV_SET_UNSTAGE_FIRST_RATE
                                                               : CV_SET_UNSTAGE_RATE];
}

static cv_thread_action piece_copied;

static bool copy_next_piece(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t index = thread->call;
    const cv_call *call = &sim->calls[index];
    cv_stager *stager = cv_stager_of(sim, index);
    const bool upload = call->kind == CV_H2D;
    const int64_t piece = CV_MIN(stager->pieces.piece, call->bytes - stager->done);
    stager->waiting = upload
                          ? (double)(stager->unsent + piece) > stager->pieces.room && stager->unsent
                          : stager->arrived < stager->done + piece;
    if (stager->waiting) {
        thread->resume = copy_next_piece;
        return false;
    }
    if (!upload && stager->done + piece == call->bytes && sim->states[index].progress != CV_DONE)
        cv_finish_operation(sim, index);
    stager->in_hand = piece;
    stager->unsent += upload ? piece : 0;
    thread->resume = piece_copied;
    cv_wake_caller(sim, index, sim->now + cv_ticks((double)piece * byte_time(sim, stager)));
    return false;
}

static bool piece_copied(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t call = thread->call;
    cv_stager *stager = cv_stager_of(sim, call);
    stager->done += stager->in_hand;
    if (sim->calls[call].kind == CV_H2D)
        cv_displace_driver(sim, call, stager->in_hand);
    if (stager->done == sim->calls[call].bytes)
        stager->call = CV_NONE;
    cv_serve_channel(sim, call);
    if (stager->call == call)
        return copy_next_piece(sim, thread);
    cv_span *span = &sim->spans[call];
    span->blocked_by = span->blocked_cause == CV_CAUSE_NONE ? call : span->blocked_by;
    span->blocked_cause = CV_CAUSE_PAGEABLE;
    cv_release_staging(sim, call);
    return true;
}

CV_SELDOM bool cv_enter_stream_staged(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t call = thread->call;
    cv_choose_channel(sim, call, sim->calls[call].stream, sim->spans[call].unit);
    if (!cv_channel_has_room(sim, call) || !cv_claim_staging(sim, call)) {
        thread->resume = cv_enter_stream_staged;
        return false;
    }
    cv_stager *stager = cv_stager_of(sim, call);
    stager->call = call;
    stager->pieces =
        cv_cut_into_pieces(cv_device_of(sim, call)->host_value, sim->calls[call].bytes);
    stager->done = stager->arrived = 0;
    stager->byte_time = given_byte_time(sim, call, &stager->pieces);
    cv_issue(sim, call);
    return copy_next_piece(sim, thread);
}

CV_SELDOM void cv_staged_piece_moved(cv_sim *sim, uint32_t call, int64_t bytes, bool last) {
    cv_stager *stager = cv_stager_of(sim, call);
    if (sim->calls[call].kind == CV_D2H) {
        stager->arrived += bytes;
        last = last && stager->waiting;
    } else {
        stager->unsent -= bytes;
    }
    if (last)
        cv_finish_operation(sim, call);
    if (stager->waiting) {
        stager->waiting = false;
        cv_unblock(sim, stager->call, CV_CAUSE_PAGEABLE, call,
                   sim->now + cv_device_of(sim, call)->sync_latency);
    }
}
