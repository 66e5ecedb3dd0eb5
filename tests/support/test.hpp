// What most tests need: clsafe, doctest, and checks of error messages.
#pragma once

#include <doctest/doctest.h>

#include <clsafe/clsafe.hpp>
#include <numeric>

#include "skips.hpp"

namespace test {

/// The exception that `action` throws. Throwing another, or none, ends the test case.
template <class Error, class Action>
Error thrown(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error;
    }
    throw std::logic_error{"the expected exception was not thrown"};
}

void check_mentions(const std::string& text, std::initializer_list<std::string_view> parts, const char* file,
                    int line);

/// False for a GPU that the strict driver imitates, which has the speed and the memory of a CPU.
bool is_real_gpu(const clsafe::queue& q);

/// Whether the queue's platform or device has this in its name, in any letter case.
bool runs_on(const clsafe::queue& q, std::string_view name);

/// Whether the driver is a version of PoCL after 3.
bool runs_on_later_pocl(const clsafe::queue& q);

/// The build options for a generated or unusual kernel. Oclgrind cannot run all that its optimiser produces,
/// and without that it also sees every access as written.
const char* unoptimised_on_oclgrind(const clsafe::queue& q);

/// Whether clsafe does not pause this kernel on this driver. The running case is then reported as skipped.
bool cannot_pause(const clsafe::queue& q, std::string_view source);

/// Sets an environment variable, or with null removes it, until the end of the scope.
class scoped_variable {
public:
    scoped_variable(const char* name, const char* value);
    scoped_variable(const scoped_variable&) = delete;
    scoped_variable& operator=(const scoped_variable&) = delete;
    ~scoped_variable();

private:
    const char* name_;
    std::optional<std::string> before_;
};

/// `first`, `first + 1`, ...
template <class T>
std::vector<T> iota(std::size_t size, T first = {}) {
    std::vector<T> values(size);
    std::iota(values.begin(), values.end(), first);
    return values;
}

}  // namespace test

#define CHECK_MENTIONS(text, ...) test::check_mentions(text, {__VA_ARGS__}, __FILE__, __LINE__)

/// Checks that the statement throws that error, with each of the given parts in its message.
#define CHECK_ERROR(statement, Error, ...) \
    CHECK_MENTIONS(test::thrown<Error>([&] { statement; }).what(), __VA_ARGS__)
