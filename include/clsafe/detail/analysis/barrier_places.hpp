// Tells whether a part of a function has a barrier.
//
// A statement, or a run of statements, is a range of node ids. So the calls that lead to a barrier are kept
// in the order of their ids, and a question is one search.
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

class barrier_places {
public:
    barrier_places(const kernel_summary& summary, node_id body) {
        for_each_evaluated(summary.tree(), body, [&](node_id id) {
            if ((reach::features_of_node(summary, id) & uses::barrier) != 0) calls_.push_back(id);
        });
    }

    /// Both ends count.
    bool any_between(node_id first, node_id last) const {
        const auto next = std::lower_bound(calls_.begin(), calls_.end(), first);
        return next != calls_.end() && *next <= last;
    }

private:
    std::vector<node_id> calls_;
};

}  // namespace clsafe::detail
