#include "test.hpp"

#include <cstdlib>

namespace test {
namespace {

void set_variable(const char* name, const char* value) {
#ifdef _WIN32
    _putenv_s(name, value != nullptr ? value : "");
#else
    value != nullptr ? setenv(name, value, 1) : unsetenv(name);
#endif
}

}  // namespace

scoped_variable::scoped_variable(const char* name, const char* value) : name_{name} {
    if (const char* before = std::getenv(name)) before_ = before;
    set_variable(name, value);
}

scoped_variable::~scoped_variable() { set_variable(name_, before_ ? before_->c_str() : nullptr); }

void check_mentions(const std::string& text, std::initializer_list<std::string_view> parts, const char* file,
                    int line) {
    for (const std::string_view part : parts) {
        INFO(std::string{file}, ":", line, ": '", std::string{part}, "' should be in: ", text);
        CHECK(text.find(part) != std::string::npos);
    }
}

bool is_real_gpu(const clsafe::queue& q) {
    return q.device().type() == clsafe::device_type::gpu && !runs_on(q, "imitated");
}

const char* unoptimised_on_oclgrind(const clsafe::queue& q) {
    return runs_on(q, "oclgrind") ? "-cl-opt-disable" : "";
}

bool runs_on_later_pocl(const clsafe::queue& q) {
    return clsafe::detail::contains(q.device().version(), "PoCL") &&
           !q.device().driver_version().starts_with("3.");
}

bool cannot_pause(const clsafe::queue& q, std::string_view source) {
    return skip(runs_on_later_pocl(q) && clsafe::detail::contains(source, "barrier"),
                "this PoCL cannot pause the forms with barriers");
}

bool runs_on(const clsafe::queue& q, std::string_view name) {
    using clsafe::detail::lower_case;
    return clsafe::detail::contains(lower_case(q.device().platform_name() + " " + q.device().name()),
                                    lower_case(name));
}

}  // namespace test
