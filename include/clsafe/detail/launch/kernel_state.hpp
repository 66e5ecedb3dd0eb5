// All that the core keeps for one kernel. Each part has its own file, and data flows one way through them:
//
//   definition + call -> arguments -> (with history) a decision -> a variant -> the queue -> history
#pragma once

#include "route.hpp"

namespace clsafe::detail {

/// The copies of a kernel, each on a queue of its own, that run the pieces of `chunked` data.
struct stream_kernels {
    std::vector<std::shared_ptr<kernel_state>> kernels;
    std::weak_ptr<queue_state> made_for;  ///< Their queues have this one's options and its profile.
};

struct kernel_state {
    const queue_ptr home;  ///< It keeps the context alive.
    const std::shared_ptr<const kernel_definition>
        shared_definition;  ///< Launches in a queue may hold it too.
    const kernel_definition& definition = *shared_definition;

    /// Held for a whole launch. It guards everything below.
    std::recursive_mutex mutex;
    bool launching = false;
    warm_route route;
    bound_arguments arguments;
    kernel_history history;
    variant_set variants;
    stream_kernels streams;

    kernel_state(queue_ptr queue, kernel_definition fixed, const launch_limits& limits, variant_set compiled)
        : home{std::move(queue)},
          shared_definition{std::make_shared<kernel_definition>(std::move(fixed))},
          history{definition, limits},
          variants{std::move(compiled)} {
        arguments.slots.resize(definition.parameters.size());
        if (definition.declared == nullptr) return;
        for (const declared_parameter& declared : definition.declared->parameters)
            arguments.equations.push_back(declared.contract);
        for (const equation& dimension : definition.declared->over) arguments.equations.push_back(dimension);
    }
};

}  // namespace clsafe::detail
