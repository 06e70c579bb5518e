#include "sim/engine/statements/ends.h"

#include "sim/engine/device/memory.h"
#include "sim/engine/host/threads.h"
#include "sim/engine/links/tasks.h"

CV_SELDOM static cv_data_path *look_up_path(cv_sim *sim, uint32_t index) {
    const cv_call *call = &sim->calls[index];
    const cv_detail *detail = cv_detail_at(sim, index);
    const cv_device *device = call->stream == CV_NONE ? NULL : cv_device_of(sim, index);
    const uint32_t own = device ? device->part : cv_thread_of(sim, index)->part,
                   host = device ? device->host : own;
    const bool from_host = call->kind == CV_H2D || call->kind == CV_H2H,
               to_host = call->kind == CV_D2H || call->kind == CV_H2H;
    cv_data_path_key key = {
        .from = cv_end_or(sim, detail->from,
                          from_host ? cv_host_of_buffers(sim, index, false, host) : own),
        .to =
            cv_end_or(sim, detail->to, to_host ? cv_host_of_buffers(sim, index, true, host) : own),
        .initiator = (uint16_t)own};
    if (call->kind == CV_FLOW || call->kind == CV_H2H || (call->kind == CV_PEER && key.to != own))
        key.initiator = key.from;
    const bool fits = call->kind == CV_FLOW ||
                      (cv_check_fits(sim, index, key.from) && cv_check_fits(sim, index, key.to));
    return fits ? cv_path_for(sim, index, key, call->bytes) : NULL;
}

cv_data_path *cv_copy_path(cv_sim *sim, uint32_t call_index) {
    const cv_kind kind = sim->calls[call_index].kind;
    const cv_detail *detail = cv_detail_at(sim, call_index);
    cv_data_path *usual = NULL;
    if (cv_kind_is(kind, CV_CROSSES_HOST_LINK) && detail->from == CV_PLACE_USUAL &&
        detail->to == CV_PLACE_USUAL) {
        const cv_device *device = cv_device_of(sim, call_index);
        if (cv_host_of_buffers(sim, call_index, kind == CV_D2H, device->host) == device->host)
            usual = device->usual_path[kind == CV_H2D ? CV_UNIT_UPLOAD : CV_UNIT_DOWNLOAD];
    }
    return usual ? usual : look_up_path(sim, call_index);
}
