/* What calls cost the host, when they block it, and CUDA's ordering rules. */
#include "tests/unit/engine.h"

TEST(host, calls_cost_time) {
    ASSERT_TIMELINE("launch_cost=4us upload_cost=2us sync_latency=3us",
                    "kernel a time=1us\nkernel a time=1us\nh2d b 10KB", "4-5 8-9 10-11 = 14");
}

TEST(host, changing_engine_costs_more_than_staying) {
    ASSERT_TIMELINE("handoff_latency=4us kernel_gap=1us",
                    "h2d a 100KB\nh2d a 100KB\nkernel a time=10us\nkernel a time=10us",
                    "0-10 10-20 24-34 35-45 = 45");
    ASSERT_TIMELINE("handoff_latency=4us", "h2d a 100KB\nrecord a e\nwait b e\nkernel b time=10us",
                    "0-10 14-24 = 24");
}

TEST(host, a_full_queue_blocks) {
    ASSERT_TIMELINE("queue_depth=2", "for i in 0..3 { kernel a time=100us }\nhost 1ms",
                    "0-100 100-200 200-300 = 1100");
}

TEST(host, a_small_pageable_upload_is_staged_and_returns) {
    ASSERT_TIMELINE("staging_chunk=1MB staging_size=2MB stage_rate=5GB/s stage_rate_cached=5GB/s "
                    "unstage_rate=5GB/s unstage_first_rate=5GB/s",
                    "kernel a time=1ms\nh2d a 1MB pageable\nhost 2ms", "0-1000 1000-1100 = 2200");
}

TEST(host, a_large_one_blocks_until_its_stream_reaches_it) {
    /* The third and fourth pieces are staged from 1100 and 1300. */
    ASSERT_TIMELINE("staging_chunk=1MB staging_size=2MB stage_rate=5GB/s stage_rate_cached=5GB/s "
                    "unstage_rate=5GB/s unstage_first_rate=5GB/s",
                    "kernel a time=1ms\nh2d a 4MB pageable\nhost 2ms", "0-1000 1000-1600 = 3500");
}

TEST(host, a_pageable_download_always_blocks) {
    ASSERT_TIMELINE("staging_chunk=1MB staging_size=2MB stage_rate=5GB/s stage_rate_cached=5GB/s "
                    "unstage_rate=5GB/s unstage_first_rate=5GB/s",
                    "kernel a time=1ms\nd2h a 100KB pageable\nhost 2ms", "0-1000 1000-1010 = 3030");
}

TEST(host, small_pageable_buffers_come_from_the_cache) {
    ASSERT_TIMELINE("stage_rate=2GB/s stage_rate_cached=4GB/s host.cache_size=4MB",
                    "h2d a 4MB pageable", "1000-1400 = 1400");
    ASSERT_TIMELINE("stage_rate=2GB/s stage_rate_cached=4GB/s host.cache_size=4MB",
                    "h2d a 6MB pageable", "3000-3600 = 3600");
    /* Unless other programs have pushed them out since. */
    ASSERT_TIMELINE(
        "stage_rate=2GB/s stage_rate_cached=4GB/s host.cache_size=4MB cache_churn=1GB/s",
        "host 1ms\nh2d a 4MB pageable", "3000-3400 = 3400");
}

TEST(host, threads_take_turns_at_staging) {
    ASSERT_TIMELINE("staging_chunk=1MB staging_size=2MB stage_rate=5GB/s stage_rate_cached=5GB/s "
                    "unstage_rate=5GB/s unstage_first_rate=5GB/s",
                    "thread t { h2d a 1MB pageable }\nthread u { h2d b 1MB pageable }",
                    "200-300 400-500 = 500");
}

TEST(host, threads_slow_each_others_calls) {
    ASSERT_TIMELINE("launch_cost=4us driver_lock=50%",
                    "thread t { kernel a time=1us }\nthread u { kernel b time=1us }",
                    "4-5 6-7 = 7");
}

TEST(host, allocating_does_not_wait_but_freeing_does) {
    ASSERT_TIMELINE(
        "alloc_cost=40us free_cost=30us",
        "kernel a time=500us blocks=1\nalloc x 4MB\nkernel b time=10us blocks=1\nfree x",
        "0-500 40-50 = 530");
    ASSERT_TIMELINE("pin_rate=2GB/s unpin_rate=10GB/s", "alloc x 1MB pinned\nfree x", "= 600");
}

TEST(host, small_allocations_share_a_granule) {
    ASSERT_TIMELINE("alloc_cost=40us free_cost=30us alloc_granule=2MB stream_alloc_cost=1us",
                    "alloc x 1MB\nalloc y 1MB\nalloc z 1MB\nfree x\nfree y\nfree z", "= 142");
}

TEST(host, a_wait_binds_to_the_latest_record_before_it) {
    ASSERT_TIMELINE("",
                    "kernel a time=10us blocks=1\nrecord a e\nwait b e\nkernel a time=90us "
                    "blocks=1\nrecord a e\nkernel b time=5us blocks=1",
                    "0-10 10-100 10-15 = 100");
    ASSERT_TIMELINE("",
                    "wait b e\nkernel a time=90us blocks=1\nrecord a e\nkernel b time=5us blocks=1",
                    "0-90 0-5 = 90");
}

TEST(host, the_default_stream_fences_blocking_streams) {
    ASSERT_TIMELINE("",
                    "stream x\nkernel x time=10us blocks=1\nkernel default time=10us "
                    "blocks=1\nkernel x time=10us blocks=1\nkernel a time=5us blocks=1",
                    "0-10 10-20 20-30 0-5 = 30");
    ASSERT_TIMELINE("",
                    "stream x\nkernel x time=10us blocks=1\nkernel perthread time=10us blocks=1",
                    "0-10 0-10 = 10");
}

TEST(host, plain_memcpy_blocks_except_within_the_device) {
    ASSERT_TIMELINE("", "h2d default 1MB sync\nhost 50us", "0-100 = 150");
    ASSERT_TIMELINE("", "d2d default 5MB sync\nhost 50us", "0-100 = 100");
    ASSERT_TIMELINE("staging_chunk=1MB staging_size=2MB stage_rate=5GB/s stage_rate_cached=5GB/s "
                    "unstage_rate=5GB/s unstage_first_rate=5GB/s",
                    "h2d default 1MB pageable sync\nhost 50us", "200-300 = 300");
}

TEST(host, a_sync_waits_only_for_what_it_names) {
    ASSERT_TIMELINE("",
                    "kernel a time=10us blocks=1\nrecord a e\nkernel a time=90us blocks=1\nsync "
                    "e\nh2d b 100KB\nsync b\nh2d b 100KB\nsync\nhost 1us",
                    "0-10 10-100 10-20 20-30 = 101");
}

TEST(host, a_graph_is_one_call) {
    ASSERT_TIMELINE("launch_cost=50us graph_launch_cost=2us",
                    "graph g {\nkernel a time=10us\nkernel a time=10us\n}\nlaunch a g\nlaunch b g",
                    "2-12 12-22 22-32 32-42 = 42");
}

TEST(host, callbacks_share_one_thread_that_must_wake) {
    ASSERT_TIMELINE("callback_latency=20us callback_release=5us",
                    "kernel a time=10us\ncallback a 100us\nkernel a time=10us",
                    "0-10 135-145 = 145");
    ASSERT_TIMELINE("", "callback a 100us\ncallback b 100us", "= 200");
    ASSERT_TIMELINE("callback_wake_latency=80us callback_sleep_time=400us",
                    "kernel a time=100us\ncallback a 1us", "0-100 = 121");
}

TEST(host, each_process_has_its_own_callback_thread_and_driver_lock) {
    ASSERT_TIMELINE("", "callback a 100us\nthread t {\ncallback b 100us\n}", "= 200");
    ASSERT_TIMELINE("", "callback a 100us\nthread t process=1 {\ncallback b 100us\n}", "= 100");
    ASSERT_TIMELINE("launch_cost=10us driver_lock=50%",
                    "kernel a time=1us blocks=1\nthread t {\nkernel b time=1us blocks=1\n}",
                    "10-11 15-16 = 16");
    ASSERT_TIMELINE(
        "launch_cost=10us driver_lock=50%",
        "kernel a time=1us blocks=1\nthread t process=1 {\nkernel b time=1us blocks=1\n}",
        "10-11 10-11 = 11");
}

TEST(host, a_stall_only_holds_its_stream) {
    ASSERT_TIMELINE("callback_latency=20us callback_release=5us callback_overhead=3us "
                    "handoff_latency=7us",
                    "kernel a time=10us\ncallback a 100us stall\ncallback b 100us stall\n"
                    "callback c 50us\nkernel a time=10us",
                    "0-10 110-120 = 120");
}

TEST(host, freeing_memory_from_a_pool_waits_for_nothing) {
    ASSERT_TIMELINE("", "alloc x 1MB stream=b\nkernel a time=100us\nfree x\nhost 50us",
                    "0-100 = 100");
    ASSERT_TIMELINE(
        "", "alloc x 1MB stream=b\nfree x\nalloc x 1MB\nkernel a time=100us\nfree x\nhost 50us",
        "0-100 = 150");
}

TEST(host, a_graph_has_the_priority_of_the_stream_that_launches_it) {
#define URGENT "stream u nonblocking priority=high\n"
#define BULK "kernel c time=100us blocks=80\n"
    ASSERT_TIMELINE("", URGENT "graph g {\nkernel a time=10us\n}\n" BULK "host 1us\nlaunch u g",
                    "0-110 10-20 = 110");
    ASSERT_TIMELINE("", URGENT "graph g {\nkernel u time=10us\n}\n" BULK "host 1us\nlaunch a g",
                    "0-100 100-110 = 110");
}

TEST(host, pinning_is_faster_in_a_short_schedule) {
#define PINNING "pin_rate=10GB/s pin_cache_speedup=2 warm_page_time=1ms"
    ASSERT_TIMELINE(PINNING, "alloc x 2MB pinned", "= 100");
    ASSERT_TIMELINE(PINNING, "alloc x 2MB pinned\nhost 2ms", "= 2200");
    /* The second takes the pages that the first has just had. */
    ASSERT_TIMELINE(PINNING, "alloc x 2MB pinned\nfree x\nalloc x 2MB pinned\nhost 2ms", "= 2300");
}

TEST(host, only_device_memory_grows_to_whole_granules) {
#define GRANULES "alloc_granule=2MB alloc_rate=10GB/s pin_rate=10GB/s"
    ASSERT_TIMELINE(GRANULES, "alloc x 3MB", "= 400");
    ASSERT_TIMELINE(GRANULES, "alloc x 3MB pinned", "= 300");
    ASSERT_TIMELINE(GRANULES, "alloc x 1MB pinned", "= 200");
}

TEST(host, allocating_waits_for_the_download_that_is_running) {
#define NEEDY "alloc_cost=40us alloc_needs_engine=yes"
#define THEN "\nkernel b time=10us"
    ASSERT_TIMELINE(NEEDY, "d2h a 1MB\nd2h a 1MB\nalloc x 4MB" THEN, "0-100 100-200 100-110 = 200");
    ASSERT_TIMELINE(NEEDY, "h2d a 1MB\nalloc x 4MB" THEN, "0-100 40-50 = 100");
    ASSERT_TIMELINE(NEEDY, "d2h a 1MB\nalloc x 4MB pinned" THEN, "0-100 0-10 = 100");
    ASSERT_TIMELINE("alloc_cost=40us", "d2h a 1MB\nalloc x 4MB" THEN, "0-100 40-50 = 100");
}

TEST(host, allocating_and_registering_go_cold) {
#define COOLING "alloc_cost=40us register_cost=60us cold_call_factor=2 cold_call_time=1ms"
    ASSERT_TIMELINE(COOLING, "host 500us\nalloc x 4MB", "= 560");
    /* The second comes 80 us after the first began. */
    ASSERT_TIMELINE(COOLING, "host 2ms\nalloc x 4MB\nalloc y 4MB", "= 2123.2");
    ASSERT_TIMELINE(COOLING, "host 2ms\nregister x 4MB", "= 2120");
}

TEST(host, copying_and_pinning_leave_each_kind_of_call_cold_once) {
#define COLD "launch_cost=2us upload_cost=1us cold_call_cost=10us cold_call_size=4MB "
#define CALLS "\nkernel a time=1us\nkernel a time=1us\nh2d b 10KB"
    /* Half cold: 2 * 5 us for the first call, nothing for its like, 5 us for another kind. */
    ASSERT_TIMELINE(COLD "pin_rate=10GB/s", "alloc x 2MB pinned" CALLS,
                    "212-213 214-215 220-221 = 221");
    ASSERT_TIMELINE(COLD "pin_rate=10GB/s", "alloc x 10MB pinned" CALLS,
                    "1022-1023 1024-1025 1035-1036 = 1036");
    ASSERT_TIMELINE(COLD "pin_rate=10GB/s", "alloc x 10MB pinned\nkernel a time=1us cost=2us",
                    "1002-1003 = 1003");
    ASSERT_TIMELINE(COLD "pin_rate=10GB/s",
                    "thread t { alloc x 2MB pinned }\nhost 300us\nkernel a time=1us",
                    "302-303 = 303");
}

TEST(host, a_call_after_another_threads_fetches_the_drivers_state) {
#define TWO_MORE "{\nhost 10us\nkernel b time=1us\nkernel b time=1us\n}"
    ASSERT_TIMELINE("launch_cost=2us handover_cost=3us", "kernel a time=1us\nthread t " TWO_MORE,
                    "2-3 15-16 17-18 = 18");
    ASSERT_TIMELINE("launch_cost=2us handover_cost=3us",
                    "kernel a time=1us\nthread t process=1 " TWO_MORE, "2-3 12-13 14-15 = 15");
}

TEST(host, the_callbacks_thread_stays_awake_a_while_and_wakes_for_an_idle_stream_too) {
#define DROWSY "callback_wake_latency=80us callback_awake_time=100us callback_sleep_time=200us"
    ASSERT_TIMELINE(DROWSY, "host 90us\ncallback a 10us", "= 100");
    ASSERT_TIMELINE(DROWSY, "host 200us\ncallback a 10us", "= 250");
    ASSERT_TIMELINE(DROWSY, "host 1ms\ncallback a 10us", "= 1090");
}

TEST(host, a_busy_link_delays_a_call_no_longer_than_it_has_been_busy) {
#define BUILDING "busy_upload_latency=8us busy_latency_builds=yes"
    ASSERT_TIMELINE(BUILDING, "h2d a 1MB\nhost 3us" THEN, "0-100 6-16 = 100");
    ASSERT_TIMELINE(BUILDING, "h2d a 1MB\nhost 30us" THEN, "0-100 38-48 = 100");
}

TEST(host, host_copies_are_faster_while_they_fit_the_cache) {
#define CACHED "host.cache_size=2MB host_copy_rate=20GB/s stage_rate=5GB/s"
    ASSERT_TIMELINE(CACHED, "h2h a 2MB", "0-100 = 100");
    ASSERT_TIMELINE(CACHED, "h2h a 3MB", "0-600 = 600");
}
