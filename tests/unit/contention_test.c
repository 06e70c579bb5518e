/* Kernels that run together, on the round machine of engine.h: 4 multiprocessors, 100 GB/s. */
#include "tests/unit/engine.h"

#include "model/rules/contention.h"

#define SIDE_BY_SIDE(first, second) "kernel a blocks=4 " first "\nkernel b blocks=4 " second

TEST(contention, pressure_and_what_it_delivers_are_inverses) {
    for (int tenths = 5; tenths <= 10; tenths++) {
        const double gpu[CV_SETTING_COUNT] = {[CV_SET_MEMORY_KNEE] = tenths / 10.0};
        for (int percent = 0; percent < 100; percent += 3)
            CU_ASSERT_DOUBLE_EQUAL(
                cv_delivered_at(gpu, cv_pressure_to_deliver(gpu, percent / 100.0)), percent / 100.0,
                1e-9);
    }
}

TEST(contention, a_gentler_knee_delivers_less) {
    /* 1 / (1 + exp(-k)) at a pressure of 1. */
    const double sharp[CV_SETTING_COUNT] = {[CV_SET_MEMORY_KNEE] = 1},
                 gentle[CV_SETTING_COUNT] = {[CV_SET_MEMORY_KNEE] = 0.5},
                 too_sharp[CV_SETTING_COUNT] = {[CV_SET_MEMORY_KNEE] = 3};
    CU_ASSERT_DOUBLE_EQUAL(cv_delivered_at(sharp, 1), 0.7311, 1e-4);
    CU_ASSERT_DOUBLE_EQUAL(cv_delivered_at(gentle, 1), 0.6225, 1e-4);
    CU_ASSERT_DOUBLE_EQUAL(cv_delivered_at(too_sharp, 1), 0.7311, 1e-4);
}

TEST(contention, the_older_kernel_gets_the_arithmetic) {
    ASSERT_TIMELINE("flops=1TFLOP/s yield_threads=1", SIDE_BY_SIDE("flops=1e8", "flops=1e8"),
                    "0-100 0-200 = 200");
    /* The younger gets (512 / 1024)^2 turns for each of the older's: a fifth of them. */
    ASSERT_TIMELINE("flops=1TFLOP/s yield_threads=512", SIDE_BY_SIDE("flops=1e8", "flops=1e8"),
                    "0-125 0-200 = 200");
    ASSERT_TIMELINE("flops=1TFLOP/s kernels_contend=no", SIDE_BY_SIDE("flops=1e8", "flops=1e8"),
                    "0-100 0-100 = 100");
}

TEST(contention, one_warp_uses_a_quarter_of_a_multiprocessor) {
    ASSERT_TIMELINE("flops=1TFLOP/s", "kernel a flops=1e8 blocks=4 threads=32", "0-400 = 400");
}

TEST(contention, kernels_with_only_a_time_share_nothing) {
    ASSERT_TIMELINE("flops=1TFLOP/s", SIDE_BY_SIDE("time=100us", "flops=1e8"), "0-100 0-100 = 100");
}

TEST(contention, tensor_cores_are_shared_apart) {
    ASSERT_TIMELINE("yield_threads=1",
                    SIDE_BY_SIDE("time=100us compute=1 math=fp16", "time=100us compute=1"),
                    "0-100 0-100 = 100");
    ASSERT_TIMELINE("yield_threads=1",
                    SIDE_BY_SIDE("time=100us compute=1 math=bf16", "time=100us compute=1 math=fp8"),
                    "0-100 0-200 = 200");
    ASSERT_TIMELINE("flops_fp16=10TFLOP/s", "kernel a flops=1e8 math=fp16", "0-10 = 10");
}

TEST(contention, saturated_memory_goes_by_resident_threads) {
    ASSERT_TIMELINE("block_rate=75GB/s",
                    "kernel a bytes=7.5MB blocks=12\nkernel b bytes=2.5MB blocks=4",
                    "0-100 0-100 = 100");
}

TEST(contention, a_demand_never_changes_the_time_alone) {
    ASSERT_TIMELINE("block_rate=1GB/s",
                    "kernel a time=100us blocks=9 traffic=1GB compute=1 latency=1\n"
                    "kernel a time=100us blocks=1 traffic=1MB latency=0.5",
                    "0-100 100-200 = 200");
}

/* Alone, such a kernel presses with 6: a latency of 6.002, and 99.96% of the bandwidth. */
TEST(contention, traffic_shares_memory_and_lengthens_loads) {
    ASSERT_TIMELINE("", SIDE_BY_SIDE("time=100us traffic=10MB", "time=100us traffic=10MB"),
                    "0-199.9 0-199.9 = 199.9");
    ASSERT_TIMELINE("", SIDE_BY_SIDE("time=1ms traffic=100MB", "time=100us latency=0.5"),
                    "0-1000 0-350.1 = 1000");
}

/* Each adds 2 x 0.5 x 0.5 to the latency for which the other waits half of its time. */
TEST(contention, neighbours_lengthen_loads) {
    ASSERT_TIMELINE(
        "neighbour_latency=2",
        SIDE_BY_SIDE("time=100us compute=0.5 latency=0.5", "time=100us compute=0.5 latency=0.5"),
        "0-125 0-125 = 125");
}

TEST(contention, a_kernel_that_waited_fills_the_first_opening) {
    ASSERT_TIMELINE("flops=1TFLOP/s",
                    "kernel a time=100us\nkernel b flops=1e8 blocks=4 threads=256",
                    "0-100 100-500 = 500");
    ASSERT_TIMELINE("flops=1TFLOP/s",
                    "kernel a time=100us\nkernel a flops=1e8 blocks=4 threads=256",
                    "0-100 100-200 = 200");
}

/* With three multiprocessors of four, 64 tiles take 22 turns of 6.25 us. */
TEST(contention, a_persistent_kernel_works_with_the_blocks_that_fit) {
#define BESIDE_ONE_BLOCK \
    "kernel a time=1ms blocks=1 shared=48KiB\nkernel b time=100us blocks=4 shared=48KiB"
    ASSERT_TIMELINE("shared_per_sm=64KiB", BESIDE_ONE_BLOCK, "0-1000 0-200 = 1000");
    ASSERT_TIMELINE("shared_per_sm=64KiB", BESIDE_ONE_BLOCK " persistent", "0-1000 0-137.5 = 1000");
}

TEST(contention, a_larger_carveout_waits_for_an_empty_multiprocessor) {
    const char *settings = "shared_per_sm=228KiB carveout_step=32KiB";
    ASSERT_TIMELINE(settings,
                    SIDE_BY_SIDE("time=100us threads=256", "time=50us threads=256 shared=16KiB"),
                    "0-100 100-150 = 150");
    ASSERT_TIMELINE(settings,
                    SIDE_BY_SIDE("time=100us threads=256 shared=16KiB", "time=50us threads=256"),
                    "0-100 0-50 = 100");
    /* Four blocks of 48 + 1 KiB fill the carve-out of 196 KiB, and leave none for the next. */
    ASSERT_TIMELINE(settings,
                    "kernel a time=100us blocks=16 threads=128 shared=48KiB\n"
                    "kernel b time=50us blocks=1",
                    "0-100 100-150 = 150");
}

TEST(contention, copies_and_kernels_take_longer_while_memory_is_saturated) {
    const char *settings =
        "block_rate=750GB/s saturated_copy_latency=5us saturated_kernel_latency=7us";
    ASSERT_TIMELINE(settings, "kernel a bytes=100MB blocks=4\nhost 10us\nh2d b 1MB",
                    "0-1010 10-115 = 1010");
    ASSERT_TIMELINE(settings, "kernel a bytes=100MB blocks=4\nkernel b time=10us blocks=1",
                    "0-1000 0-17 = 1000");
}
