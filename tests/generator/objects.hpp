// The arrays that a generated kernel reads and writes: its arguments, and a few of its own.
//
// There are no races because a work-item touches only its own part of a shared array that is written. That
// part is the `span` elements from index `first`.
#pragma once

#include <string>
#include <vector>

#include "generator.hpp"
#include "rule.hpp"

namespace generator {

struct object {
    std::string name;        ///< As an error names it. Empty if no fault is planted in it.
    std::string expression;  ///< Gives a pointer to its start.
    std::string space;       ///< With `const`, if it has that.
    unsigned offers = nothing;
    int length = cells;
    int span = cells;
    std::string first{};
    std::string file_scope{};   ///< Its definition, if that goes before the kernel.
    std::string declaration{};  ///< Its definition and first values, if that goes inside.
    std::string parameter{};    ///< How a helper receives it, if the kernel's own parameters do not cover it.
    std::string argument{};
    bool is_argument = false;
    bool is_member = false;
};

inline std::vector<object> argument_objects(bool cooperative) {
    const unsigned shared = writable | atomics | aligned;
    std::vector<object> objects{
        {"out", "out", "__global", shared, 0, cells, "me * 8"},
        {"a", "a", "__global const", aligned, input_length, input_length},
        {"b", "b", "__global const", aligned, input_length, input_length},
        {"c", "c", "__constant", aligned, input_length, input_length},
    };
    // NVIDIA aligns a `__local` argument only as its elements need.
    if (cooperative)
        objects.push_back(
            {"tile", "tile", "__local", writable | atomics, group_items * cells, cells, "mate * 8"});
    for (object& each : objects) each.is_argument = true;
    objects.push_back({.name = "cells",
                       .expression = "records[me].cells",
                       .space = "__global",
                       .offers = writable | atomics,
                       .is_member = true});
    return objects;
}

/// The arrays that a kernel may declare. `suffix` makes a name at file scope unique.
inline std::vector<object> own_objects(bool cooperative, int length, const std::string& suffix) {
    const std::string count = std::to_string(length);
    const std::string table = "table" + suffix;
    std::vector<object> objects{
        {.name = "scratch",
         .expression = "scratch",
         .space = "__private",
         .offers = writable | aligned,
         .length = length,
         .span = length,
         .declaration = "uint scratch[" + count + "] __attribute__((aligned(16))) = {1, sum, 3};",
         .parameter = "__private uint* scratch",
         .argument = "scratch"},
        {.name = "spare",
         .expression = "spare",
         .space = "__private",
         .offers = writable,
         .declaration = "uint spare[2 * sizeof(int)]; for (int k = 0; k < 8; ++k) spare[k] = me + k;",
         .parameter = "__private uint spare[8]",
         .argument = "spare"},
        {.name = "",
         .expression = "(&grid[me % 3][0])",
         .space = "__private",
         .offers = writable,
         .declaration = "uint grid[3][8] = {{1, 2}, {3}, {4, 5, 6}};",
         .parameter = "__private uint (*grid)[8]",
         .argument = "grid"},
        {.name = "cells",
         .expression = "own.cells",
         .space = "__private",
         .offers = writable,
         .declaration = "record own = records[me];",
         .parameter = "record own",
         .argument = "own",
         .is_member = true},
        {.name = table,
         .expression = table,
         .space = "__constant",
         .length = 9,
         .span = 9,
         .file_scope = "__constant uint " + table + "[] = {2, 3, 5, 7, 11, 13, 17, 19, 23};\n"},
        {.name = "weights",
         .expression = "weights",
         .space = "__constant",
         .length = length,
         .span = length,
         .declaration = "__constant uint weights[" + count + "] = {9, 8, [5] = 7, 6};",
         .parameter = "__constant uint* weights",
         .argument = "weights"},
    };
    if (!cooperative) return objects;
    objects.push_back({.name = "board",
                       .expression = "board",
                       .space = "__local",
                       .offers = writable | atomics | aligned,
                       .length = group_items * cells,
                       .first = "mate * 8",
                       .declaration = "__local uint board[64] __attribute__((aligned(16))); "
                                      "for (int k = 0; k < 8; ++k) board[mate * 8 + k] = me ^ k;",
                       .parameter = "__local uint* board",
                       .argument = "board"});
    return objects;
}

}  // namespace generator
