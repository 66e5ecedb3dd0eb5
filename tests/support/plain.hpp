// Plain OpenCL, in a context of its own: the reference for results, and the proof that a protection is
// needed.
#pragma once

#include <clsafe/clsafe.hpp>

namespace test {

class plain {
public:
    /// Host memory for a buffer argument; a value; or, with null data, `__local` bytes.
    struct argument {
        void* data;
        std::size_t bytes;
        bool is_buffer;

        template <class T>
        argument(std::vector<T>& host) : data{host.data()}, bytes{host.size() * sizeof(T)}, is_buffer{true} {}
        template <class T>
        requires std::is_trivially_copyable_v<T> argument(const T& value)
            : data{const_cast<T*>(&value)}, bytes{sizeof value}, is_buffer{false} {}
        template <class T>
        argument(const clsafe::local<T>& local)
            : data{nullptr}, bytes{local.size * sizeof(T)}, is_buffer{false} {}
    };

    /// On the device of `like`. With a source, builds it.
    explicit plain(const clsafe::queue& like, std::string_view source = {}, const char* options = "");
    plain(const plain&) = delete;
    plain& operator=(const plain&) = delete;
    ~plain();

    /// Uploads the vectors, launches once exactly as stated, and reads them back. Returns the first status
    /// that is not success.
    cl_int launch(const char* name, const clsafe::range& items,
                  std::initializer_list<argument> arguments) const;

    cl_device_id device;
    cl_context context = nullptr;
    cl_command_queue queue = nullptr;
    cl_program program = nullptr;
    cl_int build_status = CL_SUCCESS;
};

}  // namespace test
