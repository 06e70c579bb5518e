/* Copy engines, their channels, and the link that they share. */
#include "tests/unit/engine.h"

TEST(copies, one_direction_runs_one_at_a_time) {
    ASSERT_TIMELINE("", "h2d a 3MB\nh2d b 1MB", "0-300 300-400 = 400");
    ASSERT_TIMELINE("copy_engines=4", "h2d a 3MB\nh2d b 1MB", "0-400 0-200 = 400");
}

TEST(copies, two_directions_need_two_engines) {
    ASSERT_TIMELINE("", "h2d a 1MB\nd2h b 1MB", "0-100 0-100 = 100");
    ASSERT_TIMELINE("copy_engines=1", "h2d a 1MB\nd2h b 1MB", "0-100 100-200 = 200");
}

TEST(copies, the_engine_stays_on_its_channel) {
    ASSERT_TIMELINE("", "h2d a 1MB\nh2d b 1MB\nh2d a 1MB\nh2d b 1MB",
                    "0-100 200-300 100-200 300-400 = 400");
    ASSERT_TIMELINE("arbitration=cycle", "h2d a 1MB\nh2d b 1MB\nh2d a 1MB\nh2d b 1MB",
                    "0-100 100-200 200-300 300-400 = 400");
}

TEST(copies, streams_that_share_a_channel_go_first) {
    ASSERT_TIMELINE("", "for i in 0..6 { h2d s[i] 1MB }",
                    "0-100 200-300 400-500 500-600 100-200 300-400 = 600");
}

TEST(copies, a_stream_gets_the_least_recently_used_channel) {
    /* c follows b, which the engine reaches only after both of a's. */
    ASSERT_TIMELINE("copy_channels=2", "h2d a 1MB\nh2d b 1MB\nh2d a 1MB\nh2d c 1MB",
                    "0-100 200-300 100-200 300-400 = 400");
}

TEST(copies, of_two_that_one_event_releases_the_engines_own_goes_first) {
#define RELEASED "kernel c time=50us\nrecord c e\nwait a e\nwait b e\nh2d a 1MB\nh2d b 1MB"
    ASSERT_TIMELINE("handoff_latency=2us", "h2d a 10KB\nh2d b 10KB\n" RELEASED,
                    "0-1 1-2 0-50 152-252 52-152 = 252");
    ASSERT_TIMELINE("handoff_latency=2us", "h2d b 10KB\nh2d a 10KB\n" RELEASED,
                    "0-1 1-2 0-50 52-152 152-252 = 252");
}

TEST(copies, a_graph_uses_the_channel_of_the_stream_that_launches_it) {
    /* With a channel of its own, it would take b's and hold up b's second copy. */
    ASSERT_TIMELINE("copy_channels=2",
                    "graph g { h2d c 1MB }\nh2d b 1MB\nkernel a time=300us\nh2d a 1MB\nlaunch a g\n"
                    "h2d b 1MB",
                    "0-100 0-300 300-400 400-500 100-200 = 500");
}

TEST(copies, a_graph_starts_while_its_launch_pays_for_each_turn_to_another_engine) {
    ASSERT_TIMELINE(
        "graph_switch_cost=3us",
        "graph g { h2d c 10KB; h2d c 10KB; kernel c time=5us; d2h c 10KB }\nlaunch a g\n"
        "h2d b 100KB",
        "0-1 1-2 2-7 7-8 6-16 = 16");
}

TEST(copies, a_small_pageable_download_has_its_own_rate) {
#define SMALL "small_pageable_size=50KB unstage_first_rate=10GB/s unstage_small_rate=5GB/s"
    ASSERT_TIMELINE(SMALL, "d2h a 50KB pageable", "0-5 = 15");
    ASSERT_TIMELINE(SMALL, "d2h a 60KB pageable", "0-6 = 12");
}

TEST(copies, first_ready_ignores_the_order_of_channels) {
    ASSERT_TIMELINE("arbitration=first_ready",
                    "h2d a 1MB\nkernel b time=50us blocks=1\nh2d b 1MB\nh2d c 1MB",
                    "0-100 0-50 200-300 100-200 = 300");
}

TEST(copies, chunks_let_another_copy_through_only_with_a_break) {
    ASSERT_TIMELINE("", "h2d a 1MB\nh2d a 1MB\nh2d b 100KB", "0-100 100-200 200-210 = 210");
    ASSERT_TIMELINE("", "h2d a 1MB\nkernel a time=1us\nh2d a 1MB\nh2d b 100KB",
                    "0-100 100-101 110-210 100-110 = 210");
}

TEST(copies, priority_does_nothing) {
    ASSERT_TIMELINE("",
                    "stream urgent nonblocking priority=high\nh2d a 1MB\nh2d a 1MB\nh2d urgent 1MB",
                    "0-100 100-200 200-300 = 300");
}

TEST(copies, a_copy_that_is_not_ready_holds_up_only_one_queue) {
    ASSERT_TIMELINE("", "kernel a time=500us\nh2d a 1MB\nh2d b 1MB", "0-500 500-600 0-100 = 600");
    ASSERT_TIMELINE("arbitration=issue_order", "kernel a time=500us\nh2d a 1MB\nh2d b 1MB",
                    "0-500 500-600 600-700 = 700");
}

TEST(copies, two_directions_slow_each_other_unevenly) {
    /* The download gets 8 GB/s; meanwhile the upload moves 625 KB at 5 GB/s. */
    ASSERT_TIMELINE("upload_loss=50% download_loss=20%", "h2d a 1MB\nd2h b 1MB",
                    "0-162.5 0-125 = 162.5");
}

TEST(copies, a_short_download_is_absorbed) {
    ASSERT_TIMELINE("upload_loss=50% write_buffer=1MB", "h2d a 1MB\nd2h b 1MB",
                    "0-100 0-100 = 100");
    /* Half of it presses, so the upload runs at 0.25 ^ 0.5. */
    ASSERT_TIMELINE("upload_loss=75% write_buffer=1MB", "h2d a 1MB\nd2h b 2MB",
                    "0-200 0-200 = 200");
}

TEST(copies, a_copy_queues_behind_the_other_direction) {
    ASSERT_TIMELINE("busy_copy_latency=4us", "h2d a 5MB\nd2h b 100KB\nd2h b 100KB",
                    "0-500 0-14 14-28 = 500");
}

TEST(copies, turning_to_another_channel_takes_time) {
    ASSERT_TIMELINE("channel_switch_time=2us", "h2d a 1MB\nh2d b 1MB\nh2d a 1MB\nh2d b 1MB",
                    "0-100 200-302 100-200 302-402 = 402");
}

TEST(copies, small_uploads_pass_a_busy_engine) {
    ASSERT_TIMELINE("small_upload_size=16KB inline_overhead=1us",
                    "h2d a 1MB\nh2d b 16KB\nh2d c 20KB", "0-100 0-1 100-102 = 102");
    ASSERT_TIMELINE("small_upload_size=16KB", "d2h a 1MB\nd2h b 10KB", "0-100 100-101 = 101");
    ASSERT_TIMELINE("small_pageable_size=64KB inline_overhead=1us",
                    "h2d a 1MB\nh2d b 64KB pageable", "0-100 0-1 = 100");
}

TEST(copies, in_a_busy_stream_only_tiny_uploads_do) {
    ASSERT_TIMELINE("small_upload_size=16KB tiny_upload_size=1KB inline_overhead=1us",
                    "h2d a 1MB\nkernel b time=5us\nh2d b 1KB\nh2d b 10KB",
                    "0-100 0-5 5-6 100-101 = 101");
}

TEST(copies, narrow_rows_are_slow) {
    ASSERT_TIMELINE("upload_row_time=100ns",
                    "h2d a 1MB rows=2000 pitch=1KB\nh2d a 1MB rows=100 pitch=20KB",
                    "0-200 200-300 = 300");
}

TEST(copies, a_varying_order_reports_its_median) {
    /* Stream c goes before b in three of the five other orders. */
    ASSERT_TIMELINE("channel_order_varies=yes",
                    "h2d a 1MB\nh2d b 1MB\nh2d c 1MB\nkernel c time=1ms",
                    "0-100 200-300 100-200 200-1200 = 1200");
}

TEST(copies, old_gpus_signal_after_a_run_of_kernels) {
    ASSERT_TIMELINE("delayed_signal=yes", "kernel a time=50us\nkernel b time=50us\nd2h a 1MB",
                    "0-50 50-100 100-200 = 200");
}

#define LOOKING "handoff_latency=5us poll_period=8us poll_blur=1ns"

/* The kernel arrives at 0 and looks every 8 us; it can start 1 us after the upload's end. */
TEST(copies, a_handoff_waits_for_the_channels_next_look) {
    ASSERT_TIMELINE(LOOKING, "h2d a 60KB\nkernel a time=10us", "0-6 8-18 = 18");
    ASSERT_TIMELINE(LOOKING, "h2d a 80KB\nkernel a time=10us", "0-8 16-26 = 26");
    ASSERT_TIMELINE(LOOKING, "h2d a 80KB\nhost 3us\nkernel a time=10us", "0-8 11-21 = 21");
    /* After a long wait, nobody knows when it looks. */
    ASSERT_TIMELINE(LOOKING, "h2d a 10MB\nkernel a time=10us", "0-1000 1005-1015 = 1015");
    ASSERT_TIMELINE("poll_period=8us", "h2d a 80KB\nkernel a time=10us", "0-8 8-18 = 18");
}

TEST(copies, each_unit_takes_its_own_time_to_hear_of_work) {
    ASSERT_TIMELINE("submit_latency=1us kernel_submit_latency=2us upload_submit_latency=4us",
                    "d2h a 100KB\nkernel b time=10us\nh2d c 100KB", "1-11 3-13 5-15 = 15");
}

TEST(copies, an_idle_upload_engine_suffers_less_from_a_busy_link) {
    ASSERT_TIMELINE("busy_copy_latency=5us busy_first_upload_latency=2us",
                    "d2h a 1MB\nhost 1us\nh2d b 100KB\nh2d b 100KB", "0-100 1-13 13-28 = 100");
}

TEST(copies, a_blocking_pageable_upload_is_written_once_its_stream_has_drained) {
    ASSERT_TIMELINE("upload_cost=3us small_pageable_size=64KiB inline_overhead=1us",
                    "kernel default time=10us\nh2d default 1KiB pageable sync", "0-10 13-14 = 14");
}

TEST(copies, only_pinned_bytes_leave_a_gap_in_the_compute_channel) {
#define INLINE "small_pageable_size=1KiB small_upload_size=1KiB inline_overhead=1us inline_gap=2us"
    ASSERT_TIMELINE(INLINE, "h2d a 64B\nkernel a time=5us", "0-1 3-8 = 8");
    ASSERT_TIMELINE(INLINE, "h2d a 64B pageable\nkernel a time=5us", "0-1 1-6 = 6");
}

TEST(copies, a_gpu_that_reaches_pageable_memory_stages_nothing) {
    ASSERT_TIMELINE("direct_pageable=yes stage_rate=1GB/s unstage_first_rate=1GB/s",
                    "h2d a 1MB pageable\nd2h b 1MB pageable\nkernel c time=50us",
                    "0-100 0-100 0-50 = 100");
}

/* At first a and c share a channel, in which c's copy would wait behind a's. */
TEST(copies, a_stream_with_nothing_in_its_channel_leaves_it_to_another) {
    ASSERT_TIMELINE("copy_channels=2",
                    "h2d a 10KB\nh2d b 10KB\nh2d c 10KB\nsync\n"
                    "kernel c time=100us\nh2d c 100KB\nh2d a 100KB",
                    "0-1 2-3 1-2 3-103 103-113 3-13 = 113");
}
