// All five columns. This brings in Boost.Compute, so only rows that need the peers include it.
#pragma once

#include "../harness.hpp"
#include "boost_compute.hpp"
#include "c_api.hpp"
#include "clhpp.hpp"
#include "safe.hpp"
#include "tuned_c.hpp"

namespace bench {

/// The three peers and clsafe, each given to `prepare(api, *data)`.
template <class Data, class Prepare>
lineup against_peers(suite& all, std::shared_ptr<Data> data, Prepare prepare, role of_c = role::peer) {
    return {data,
            {all.column_of<c_api>(of_c, prepare, *data), all.column_of<clhpp>(role::peer, prepare, *data),
             all.column_of<boost_compute>(role::peer, prepare, *data),
             all.column_of<safe>(role::subject, prepare, *data)}};
}

template <class Data, class Prepare>
lineup against_peers_and_ceiling(suite& all, std::shared_ptr<Data> data, Prepare prepare) {
    lineup row = against_peers(all, data, prepare);
    row.columns.push_back(all.column_of<tuned_c>(role::baseline, prepare, *data));
    return row;
}

}  // namespace bench
