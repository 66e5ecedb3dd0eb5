// How an edit that is not always compiled, such as that of inspection, takes part in writing a variant.
#pragma once

#include "slice.hpp"
#include "spans.hpp"

namespace clsafe::detail {

/// The memory that one access touches, as expressions that have no side effects.
struct touched_memory {
    access_id access = no_id;
    std::string span;  ///< Empty if the access starts from a variable.
    std::string pointer;
    std::string size;
};

/// An assignment, a read or a call whose operands have been evaluated.
struct rebuilt_access {
    std::string text;    ///< The expression that performs it.
    std::string passed;  ///< Whether its checks have passed. Only a copy runs even if they have not.
    std::vector<touched_memory> touched;
    std::vector<std::pair<node_id, std::string>> arguments;  ///< Of a call.
};

class variant_extension {
public:
    virtual ~variant_extension() = default;

    /// Called first, once the check library is there.
    virtual void prepare(variant_draft& draft, slice_edit& slices) = 0;
    /// Whether an access must be rebuilt for `observe`, even if it needs no check.
    virtual bool observes(access_id id) const = 0;
    /// Returns the expression that performs the access in place of `access.text`.
    virtual std::string observe(const rebuilt_access& access) = 0;
    /// Called for each node, after its checks have been added.
    virtual void visit(node_id id) = 0;
};

}  // namespace clsafe::detail
