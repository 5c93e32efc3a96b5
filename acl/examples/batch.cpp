// Runs one repeatable executor on several batches, and checks each against the defining sum.
#include <cmath>
#include <complex>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <vector>

#include <acl/acl.h>
#include <aclnnop/acl_stft.h>

namespace
{

constexpr int64_t clips = 2, length = 256, n_fft = 32, hop = 12;
constexpr int64_t bins = n_fft / 2 + 1, frames = 1 + (length - n_fft) / hop;
const double pi = std::acos(-1.0);

void check(aclError status)
{
    if (status != ACL_SUCCESS)
        throw std::runtime_error(aclGetRecentErrMsg());
}

// A tensor in device memory, with its copy on the host.
template <typename T> class Tensor
{
  public:
    Tensor(const std::vector<int64_t> &shape, aclDataType type)
    {
        size_t count = 1;
        for (const int64_t size : shape)
            count *= static_cast<size_t>(size);
        values.resize(count);
        check(aclrtMalloc(&data, bytes(), ACL_MEM_MALLOC_HUGE_FIRST));
        handle = aclCreateTensor(shape.data(), shape.size(), type, nullptr, 0,
                                 aclFormat::ACL_FORMAT_ND, shape.data(), shape.size(), data);
    }
    Tensor(const Tensor &) = delete;
    Tensor &operator=(const Tensor &) = delete;
    ~Tensor()
    {
        aclDestroyTensor(handle);
        aclrtFree(data);
    }

    T &operator[](int64_t index) { return values[static_cast<size_t>(index)]; }
    aclTensor *get() const { return handle; }
    void upload()
    {
        check(aclrtMemcpy(data, bytes(), values.data(), bytes(), ACL_MEMCPY_HOST_TO_DEVICE));
    }
    void download()
    {
        check(aclrtMemcpy(values.data(), bytes(), data, bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
    }

  private:
    size_t bytes() const { return values.size() * sizeof(T); }

    std::vector<T> values;
    void *data = nullptr;
    aclTensor *handle = nullptr;
};

double relative_error(Tensor<float> &self, Tensor<float> &window, Tensor<std::complex<float>> &out)
{
    double error = 0, energy = 0;
    for (int64_t i = 0; i < clips * bins * frames; i++) {
        const int64_t clip = i / frames / bins, bin = i / frames % bins, frame = i % frames;
        std::complex<double> sum;
        for (int64_t k = 0; k < n_fft; k++)
            sum += static_cast<double>(window[k]) * self[clip * length + frame * hop + k] *
                   std::polar(1.0, -2 * pi * static_cast<double>(bin * k) / n_fft);
        error += std::norm(std::complex<double>(out[i]) - sum);
        energy += std::norm(sum);
    }
    return std::sqrt(error / energy);
}

bool transform_batches(aclrtStream stream)
{
    Tensor<float> self({clips, length}, aclDataType::ACL_FLOAT);
    Tensor<float> window({n_fft}, aclDataType::ACL_FLOAT);
    Tensor<std::complex<float>> out({clips, bins, frames}, aclDataType::ACL_COMPLEX64);
    for (int64_t k = 0; k < n_fft; k++)
        window[k] =
            static_cast<float>(0.54 - 0.46 * std::cos(2 * pi * static_cast<double>(k) / n_fft));
    window.upload();

    uint64_t workspace_size = 0;
    aclOpExecutor *executor = nullptr;
    check(aclStftGetWorkspaceSize(self.get(), window.get(), out.get(), n_fft, hop, n_fft, false,
                                  true, true, &workspace_size, &executor));
    check(aclSetAclOpExecutorRepeatable(executor));
    void *workspace = nullptr;
    if (workspace_size > 0)
        check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));

    bool right = true;
    for (unsigned batch = 1; batch <= 3; batch++) {
        std::mt19937 generator(batch);
        std::uniform_real_distribution<float> noise(-1, 1);
        for (int64_t i = 0; i < clips * length; i++)
            self[i] = noise(generator);
        self.upload();
        check(aclStft(workspace, workspace_size, executor, stream));
        check(aclrtSynchronizeStream(stream));
        out.download();

        const double error = relative_error(self, window, out);
        std::printf("batch %u: relative error %.1e\n", batch, error);
        right = right && error < 3e-7;
    }
    check(aclDestroyAclOpExecutor(executor));
    check(aclrtFree(workspace));
    return right;
}

} // namespace

int main()
{
    try {
        aclrtContext context = nullptr;
        aclrtStream stream = nullptr;
        check(aclInit(nullptr));
        check(aclrtSetDevice(0));
        check(aclrtCreateContext(&context, 0));
        check(aclrtSetCurrentContext(context));
        check(aclrtCreateStream(&stream));
        const bool right = transform_batches(stream);
        check(aclrtDestroyStream(stream));
        check(aclrtDestroyContext(context));
        check(aclrtResetDevice(0));
        check(aclFinalize());
        return right ? 0 : 1;
    } catch (const std::exception &error) {
        (void)std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
