/* The less common calls: registration, batches, timed events, special launches, managed memory. */
#include "model/schedule/program.h"
#include "tests/unit/engine.h"

#include <string.h>

#define REGISTERING \
    "register_cost=50us register_rate=10GB/s unregister_cost=20us unregister_rate=20GB/s"

static void expect_refusal(const char *text, const char *part) {
    cv_error error = {0};
    cv_machine *machine = test_machine("extends h100-pcie5\n");
    cv_schedule *schedule = cv_schedule_parse("t", text, NULL, 0, &error);
    cv_timeline *timeline = schedule ? cv_simulate(schedule, machine, NULL, &error) : NULL;
    CU_ASSERT_PTR_NULL(timeline);
    ASSERT_CONTAINS(error.message, part);
    CU_ASSERT_PTR_NULL(strstr(error.message, "did you mean"));
    cv_timeline_free(timeline);
    cv_schedule_free(schedule);
    cv_machine_free(machine);
}

TEST(special, registering_does_not_wait_for_the_gpu_and_unregistering_does) {
    ASSERT_TIMELINE(
        REGISTERING,
        "kernel a time=1ms blocks=1\nregister x 1MB\nh2d b 1MB\nunregister x\nh2d b 1MB",
        "0-1000 150-250 1070-1170 = 1170");
    ASSERT_TIMELINE("pin_cost=7us pin_rate=1GB/s", "register x 1MB\nh2d b 1MB", "1007-1107 = 1107");
    expect_refusal("register x 1MB\nregister x 1MB", "x is already registered");
    expect_refusal("register x 1MB\nunregister x\nunregister x", "x is not registered here");
}

TEST(special, the_drivers_lock_holds_up_the_calls_of_its_own_process_only) {
    ASSERT_TIMELINE(REGISTERING, "register x 1MB\nthread t {\nhost 10us\nhost 10us\nh2d b 1MB\n}",
                    "150-250 = 250");
    ASSERT_TIMELINE(REGISTERING, "register x 1MB\nthread t process=1 {\nhost 10us\nh2d b 1MB\n}",
                    "10-110 = 150");
    ASSERT_TIMELINE(
        REGISTERING,
        "register x 1MB\nthread t {\nregister y 1MB\n}\nthread u {\nhost 160us\nh2d b 1MB\n}",
        "300-400 = 400");
}

TEST(special, a_first_launch_drains_the_gpu_under_the_lock) {
    ASSERT_TIMELINE("module_load_cost=30us",
                    "kernel a time=1ms blocks=1\nkernel b time=5us blocks=1 first\nthread t "
                    "{\nhost 10us\nh2d c 1MB\n}",
                    "0-1000 1030-1035 1030-1130 = 1130");
    ASSERT_TIMELINE("module_load_cost=30us", "kernel b time=5us first cost=2ms",
                    "2000-2005 = 2005");
}

TEST(special, a_batch_pays_for_each_copy_but_takes_the_engine_once) {
    ASSERT_TIMELINE("upload_cost=2us upload_overhead=3us batch_cost=0.5us batch_overhead=0.1us",
                    "h2d a 1MB batch=20", "12-117 = 117");
    ASSERT_TIMELINE(
        "small_upload_size=10KB inline_batch_cost=1us batch_cost=0.5us inline_rate=1GB/s",
        "h2d c 10MB\nh2d a 20KB batch=20\nh2d a 20KB batch=20", "0-1000 20-40 1000-1002 = 1002");
    expect_refusal("stream s\ngraph g {\nh2d s 1MB batch=2\n}",
                   "a graph cannot hold a call with 'batch'");
    expect_refusal("stream s\nh2d s 1MB batch=2 pageable", "exclude each other");
}

TEST(special, a_time_stamp_costs_the_host_and_the_stream) {
    ASSERT_TIMELINE("timing_cost=1us timing_latency=2us",
                    "kernel a time=10us\nrecord a e timing\nkernel a time=10us\nrecord a f\nkernel "
                    "a time=10us\nh2d b 10KB",
                    "0-10 12-22 22-32 1-2 = 32");
}

TEST(special, a_cooperative_kernel_waits_until_all_its_blocks_fit) {
    ASSERT_TIMELINE("", "kernel a time=100us blocks=2\nkernel b time=50us blocks=7 cooperative",
                    "0-100 100-150 = 150");
    ASSERT_TIMELINE("", "kernel a time=100us blocks=2\nkernel b time=50us blocks=6 cooperative",
                    "0-100 0-50 = 100");
    expect_refusal("kernel default time=1ms blocks=265 cooperative", "holds only 264");
}

TEST(special, a_cooperative_kernel_goes_before_blocks_that_were_waiting) {
    ASSERT_TIMELINE("",
                    "kernel a time=20us blocks=2\nkernel b time=100us blocks=8\n"
                    "kernel c time=50us blocks=8 cooperative",
                    "0-20 0-250 100-150 = 250");
}

TEST(special, managed_memory_moves_at_its_own_rates) {
#define MANAGED "prefetch_efficiency=0.8 fault_rate=2GB/s"
    ASSERT_TIMELINE(MANAGED, "h2d a 1MB managed\nkernel a time=100us", "0-125 125-225 = 225");
    ASSERT_TIMELINE(MANAGED, "kernel a time=100us blocks=8 host_read=1MB managed", "0-600 = 600");
    ASSERT_TIMELINE(MANAGED, "move 1MB from=0 managed", "0-500 = 500");
    expect_refusal("kernel default time=1ms managed", "needs host_read=");
}

TEST(special, what_is_not_modelled_is_not_taken_for_a_typo) {
    expect_refusal("flush default", "(WDDM) is not modelled");
    expect_refusal("kernel default time=1ms cluster=2", "clusters are not modelled");
    expect_refusal("cudaMemPrefetchAsync default 1MB", "'h2d STREAM SIZE managed'");
    expect_refusal("advise x", "are not modelled");
}
