// Holds a bound launch to the sizes that its signature declares.
#pragma once

#include "job.hpp"

namespace clsafe::detail {

inline std::string measured(const kernel_state& k, std::size_t i) {
    const std::uint64_t actual = k.equations[i].actual;
    if (i >= k.slots.size()) return join({"dimension ", i - k.slots.size(), " of the range is ", actual});
    const parameter_slot& s = k.slots[i];
    return s.kind() == binding::value ? join({"'", s.name, "' is ", static_cast<std::int64_t>(actual)})
                                      : join({"'", s.name, "' has ", actual, " elements"});
}

CLSAFE_OUT_OF_LINE inline void check_contracts(const launch_job& job) {
    kernel_state& k = job.k;
    const std::size_t parameters = k.slots.size(), dimensions = k.equations.size() - parameters;
    if (dimensions != 0 && dimensions != job.items.dimensions())
        throw size_error{
            k.subject(),
            job.where,
            {"is declared over ", dimensions, " dimensions, but the range has ", job.items.dimensions()}};
    for (std::size_t i = 0; i < k.equations.size(); ++i) {
        equation& e = k.equations[i];
        e.actual = i < parameters ? k.slots[i].measure : job.items.size()[i - parameters];
        e.known = i >= parameters || (k.slots[i].accepted.kind != argument_kind::null &&
                                      k.slots[i].accepted.kind != argument_kind::per_item);
        if (!e.expression.empty() && e.actual >> 63 != 0)
            throw size_error{
                k.subject(), job.where, {"breaks its contract: ", measured(k, i), ", which is no length"}};
    }
    contract_solver solver;
    const std::size_t broken = solver.solve(k.equations);
    if (broken == contract_solver::all_hold) return;
    const equation& e = k.equations[broken];
    std::string wanted = solver.text(e.expression, false), origins;
    if (const std::string values = solver.text(e.expression, true); values != wanted)
        wanted += " = " + values;
    const std::uint64_t value = solver.determined(e.expression) ? solver.evaluate(e.expression) : 0;
    if (!solver.determined(e.expression))
        wanted += ", and no whole number gives that";
    else if (value == UINT64_MAX)
        wanted += ", which overflows";
    else if (e.expression.size() > 1)
        wanted += join({" = ", value});
    for (const auto& d : solver.dimensions())
        origins += join({"\n  ", d.name, " = ", d.value, ", because ", measured(k, d.from)});
    throw size_error{k.subject(),
                     job.where,
                     {"breaks its contract: ", measured(k, broken), ", but should ",
                      broken < parameters && k.slots[broken].kind() != binding::value ? "have " : "be ",
                      e.at_least ? "at least " : "", wanted, origins}};
}

}  // namespace clsafe::detail
