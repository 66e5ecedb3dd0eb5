// Draws a kernel from a seed: a few phases (phases.hpp), each in the kernel or in a helper, alone or inside a
// loop or a branch that the whole group takes. A kernel with an odd seed has one planted fault.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>

#include "phases.hpp"

namespace faulty {

inline constexpr int items = 48;
inline constexpr int group_items = 16;
inline constexpr int most_phases = 4;
/// Each phase has room for `items` elements of up to 8 bytes.
inline constexpr int scratch_words = 2 * items * most_phases;
inline constexpr int total_words = 8 * most_phases;

struct kernel {
    std::string text;
    bool has_fault = false;
    bool is_flat = true;  ///< Otherwise the range is 4 by 12, in groups of 4 by 4.
};

class drawer {
public:
    explicit drawer(unsigned seed) : random_{seed} { made_.has_fault = seed % 2 == 1; }

    kernel draw() {
        made_.is_flat = below(3) != 0;
        const unsigned count = 1 + below(most_phases - 1);
        const unsigned faulty_phase = made_.has_fault ? below(count) : count;
        for (unsigned place = 0; place < count; ++place)
            add_phase(place, place == faulty_phase, place + 1 == count);
        made_.text = "int larger(int a, int b) { return a > b ? a : b; }\n" + helpers_ +
                     "__kernel void drawn(__global const int* in, __global int* out, __global int* scratch,\n"
                     "                    __global int* totals, int n) {\n" +
                     arrays_ +
                     "    int me = get_local_id(1) * get_local_size(0) + get_local_id(0);\n"
                     "    int id = get_global_id(1) * get_global_size(0) + get_global_id(0);\n"
                     "    int sum = 0;\n" +
                     body_ + "    out[id] = sum;\n}\n";
        return made_;
    }

private:
    unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }

    static void replace_all(std::string& text, const std::string& from, const std::string& to) {
        for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
            text.replace(at, from.size(), to);
    }

    std::string resolve_choices(std::string text, bool has_fault) {
        const auto choices = static_cast<std::size_t>(std::count(text.begin(), text.end(), '@'));
        const std::size_t wrong = has_fault ? below(choices) : choices;
        for (std::size_t choice = 0; choice < choices; ++choice) {
            const std::size_t first = text.find('`');
            const std::size_t middle = text.find('@');
            const std::size_t last = text.find('`', middle);
            const std::size_t from = choice == wrong ? middle : first;
            const std::size_t to = choice == wrong ? last : middle;
            text.replace(first, last + 1 - first, text.substr(from + 1, to - from - 1));
        }
        return text;
    }

    void add_phase(unsigned place, bool has_fault, bool is_last) {
        constexpr std::array types{"int", "float", "short", "long", "uchar"};
        constexpr std::array permutations{"(me ^ $K)", "(me + $K) % 16", "(15 - me)", "(me * 5 + $K) % 16"};
        const phase* chosen = &phases[below(std::size(phases))];
        while (chosen->leaves && !is_last) chosen = &phases[below(std::size(phases))];
        const std::string number = std::to_string(place);

        std::string text = "    " + resolve_choices(chosen->text, has_fault) + "\n";
        const unsigned setting = chosen->leaves ? 0 : below(4);
        if (setting == 1) text = "    if (n > 5) {\n" + text + "    }\n";
        if (setting == 2) text = "    for (int again = 0; again < n / 48; ++again) {\n" + text + "    }\n";
        const std::string cells =
            "(__global $T*)(scratch + " + std::to_string(2 * items * static_cast<int>(place)) + ")";
        const std::string total = "totals + 8 * " + number;
        std::string call;
        std::string helper;
        if (setting == 3) {
            helper = "int phase" + number +
                     "(__local $T* tile, __global $T* cells, __global int* total, __global const int* in,\n"
                     "           int n, int me, int id, int sum) {\n" +
                     text + "    return sum;\n}\n";
            call = "    sum = phase" + number + "(tile" + number + ", " + cells + ", " + total +
                   ", in, n, me, id, sum);\n";
        } else {
            replace_all(text, "tile", "tile" + number);
            call = "    {\n    __global $T* cells = " + cells + ";\n    __global int* total = " + total +
                   ";\n" + text + "    }\n";
        }
        std::string array = "    __local $T tile" + number + "[16];\n";

        const std::string type = chosen->needs_int ? "int" : types[below(types.size())];
        const std::string permutation = permutations[below(permutations.size())];
        const std::string small_number = std::to_string(1 + below(7));
        for (std::string* part : {&call, &helper, &array}) {
            replace_all(*part, "$T", type);
            replace_all(*part, "$P", permutation);
            replace_all(*part, "$K", small_number);
        }
        helpers_ += helper;
        arrays_ += array;
        body_ += call;
    }

    std::mt19937 random_;
    kernel made_;
    std::string helpers_;
    std::string arrays_;
    std::string body_;
};

inline kernel draw_kernel(unsigned seed) { return drawer{seed}.draw(); }

}  // namespace faulty
