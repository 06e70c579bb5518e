// Kernels whose bytes and operations are known by construction, for `ceval record --counters`.
// Some change their data in place, so a kernel that was replayed without its memory being put back
// gives a wrong result. The exit status is then 1. With the argument "graph", one is also a node.
#include <cstdio>
#include <cstring>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <mma.h>
#include <nvtx3/nvToolsExt.h>

enum { PASSES = 3, THREADS = 256, BLOCKS = 4224, STEPS = 4096 };
enum { LARGE = 128 << 20, SMALL = 2 << 20, HOPS = 2000, HOP = 32771 }; // in floats

// Reads and writes 4 bytes a float.
__global__ void increment(float4 *data) {
    float4 &at = data[blockIdx.x * blockDim.x + threadIdx.x];
    at = make_float4(at.x + 1, at.y + 1, at.z + 1, at.w + 1);
}

// Reads 4 bytes a float, `times` over, past the multiprocessor's own cache.
__global__ void reread(const float4 *data, unsigned count, unsigned times, float *out) {
    float sum = 0;
    for (unsigned time = 0; time < times; time++) {
        const float4 at =
            __ldcg(&data[(blockIdx.x * blockDim.x + threadIdx.x + time * 4096) % count]);
        sum += at.x + at.y + at.z + at.w;
    }
    if (sum < 0)
        *out = sum;
}

// 2 x 8 x STEPS operations a thread.
template <typename Number> __device__ void multiply_add(Number factor, float *out) {
    Number values[8], sum = 0;
    for (int i = 0; i < 8; i++)
        values[i] = threadIdx.x + i;
#pragma unroll 16
    for (int step = 0; step < STEPS; step++)
        for (Number &value : values)
            value = value * factor + factor;
    for (Number value : values)
        sum += value;
    if (sum < 0)
        *out = sum;
}
__global__ void singles(float factor, float *out) { multiply_add(factor, out); }
__global__ void doubles(double factor, float *out) { multiply_add(factor, out); }

// 2 x 16^3 x STEPS operations a warp.
__global__ void halves(float factor, float *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(a, __float2half(factor));
    fill_fragment(b, __float2half(factor));
    for (int i = 0; i < sum.num_elements; i++)
        sum.x[i] = threadIdx.x + i;
    for (int step = 0; step < STEPS; step++)
        mma_sync(sum, a, b, sum);
    if (factor < 0)
        store_matrix_sync(out, sum, 16, mem_row_major);
}

// Each load's address waits for the load before it.
__global__ void chase(const float *data, float *out) {
    unsigned at = blockIdx.x * 1000003;
    for (int hop = 0; hop < HOPS; hop++)
        at += HOP + (__ldcg(&data[at % LARGE]) < 0);
    if (!at)
        *out = 0;
}

static bool holds(const float *data, size_t count, float expected) {
    float ends[2] = {};
    cudaMemcpy(&ends[0], data, sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(&ends[1], data + count - 1, sizeof(float), cudaMemcpyDeviceToHost);
    return ends[0] == expected && ends[1] == expected;
}

static void launch_as_graph(float *small) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    increment<<<SMALL / 4 / THREADS, THREADS, 0, stream>>>((float4 *)small);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&ready, graph, 0);
    cudaGraphLaunch(ready, stream);
}

int main(int count, char **arguments) {
    const bool has_graph = count > 1 && strcmp(arguments[1], "graph") == 0;
    float *large, *small, *out;
    cudaMalloc(&large, LARGE * sizeof(float));
    cudaMalloc(&small, SMALL * sizeof(float));
    cudaMalloc(&out, 16 * 16 * sizeof(float));
    cudaMemset(large, 0, LARGE * sizeof(float));
    cudaMemset(small, 0, SMALL * sizeof(float));
    for (int pass = 0; pass < PASSES; pass++) {
        nvtxRangePushA("pass");
        increment<<<LARGE / 4 / THREADS, THREADS>>>((float4 *)large);
        increment<<<LARGE / 16 / THREADS, THREADS>>>((float4 *)large);
        // The first finds its data in memory, and the second in the cache.
        for (int i = 0; i < 2; i++)
            increment<<<SMALL / 4 / THREADS, THREADS>>>((float4 *)small);
        if (has_graph)
            launch_as_graph(small);
        reread<<<SMALL / 4 / THREADS, THREADS>>>((float4 *)small, SMALL / 4, 64, out);
        singles<<<BLOCKS, THREADS>>>(0.5f, out);
        doubles<<<BLOCKS, THREADS>>>(0.5, out);
        halves<<<BLOCKS, THREADS>>>(0.01f, out);
        chase<<<64, 1>>>(large, out);
        cudaDeviceSynchronize();
        nvtxRangePop();
    }
    const bool is_right = holds(large, LARGE / 4, 2 * PASSES) &&
                          holds(large + LARGE / 4, LARGE / 4 * 3, PASSES) &&
                          holds(small, SMALL, (2 + has_graph) * PASSES);
    fprintf(stderr, "results are %s\n", is_right ? "right" : "wrong");
    return cudaDeviceReset() != cudaSuccess || !is_right;
}
