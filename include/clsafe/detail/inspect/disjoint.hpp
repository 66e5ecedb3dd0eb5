// Proves that no two work-items of a launch touch the same bytes of a buffer, which then needs no cells.
//
// The prover gives each access's offset as a sum of ids times strides, and a rest with known limits. For
//
//     out[y * w + x] += in[x];
//
// with w = 100, the strides are 4 and 400 bytes and the rest is 0. If all accesses have the same strides, and
// each stride is at least as long as all that the shorter ones can span, the ids can be read back from an
// address like the digits of a number. So the address belongs to one work-item.
#pragma once

#include "../plan/proof.hpp"

namespace clsafe::detail::inspection {

class disjointness {
public:
    disjointness(const index_model& model, const launch_values& launch)
        : model_{model}, inputs_{symbolic::read_inputs(model, launch)}, evaluator_{model, inputs_} {
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            const symbolic::dimension_ids& ids = model.ids[dimension];
            const bool has_groups = model.summary->has(uses::group);
            for (const symbolic::term_id id :
                 {has_groups ? ids.group : ids.item, has_groups ? ids.local : no_id}) {
                if (id == symbolic::undefined_term)
                    is_hopeless_ |= launch.size[dimension] > 1;
                else if (id != no_id)
                    ids_.push_back(evaluator_.value(id).form);
            }
        }
        is_hopeless_ |= !model.is_complete || !model.has_every_call;
    }

    bool holds_for(std::uint32_t parameter) {
        if (is_hopeless_ || !is_every_access_known(parameter)) return false;
        footprint all;
        for (const symbolic::touch& touched : model_.touches) {
            evaluator_.renew_steps();
            if (touched.parameter == parameter && evaluator_.move_to(touched.guard) && !add(all, touched))
                return false;
        }
        std::sort(all.digits.begin(), all.digits.end(), [](const digit& left, const digit& right) {
            return symbolic::magnitude(left.stride) < symbolic::magnitude(right.stride);
        });
        std::int64_t spanned = all.rest ? all.rest->high - all.rest->low : 0;
        for (const digit& next : all.digits) {
            if (next.values.is_point()) continue;
            const std::int64_t stride = symbolic::magnitude(next.stride);
            if (stride < spanned) return false;
            spanned =
                symbolic::upper_sum(spanned, symbolic::times(stride, next.values.high - next.values.low));
        }
        return true;
    }

private:
    struct digit {
        std::int64_t stride = 0;
        symbolic::interval values;
    };
    struct footprint {
        std::vector<digit> digits;
        std::optional<symbolic::interval> rest;  ///< From the first byte to the end.
    };

    bool is_every_access_known(std::uint32_t parameter) const {
        id_set known;
        for (const symbolic::touch& touched : model_.touches) {
            if (touched.parameter == parameter) known.add(touched.access);
        }
        const kernel_summary& summary = *model_.summary;
        for (access_id id = 0; id < summary.accesses.size(); ++id) {
            const memory_access& access = summary.accesses[id];
            if (!access.targets.contains(summary.parameters[parameter].object)) continue;
            if (!known.contains(id) || access.has_unknown_origin) return false;
        }
        return true;
    }

    bool add(footprint& all, const symbolic::touch& touched) {
        symbolic::linear_form rest = evaluator_.value(touched.offset).form;
        for (std::size_t place = 0; place < ids_.size() && rest.is_valid; ++place) {
            const symbolic::linear_form& id = ids_[place];
            const digit own{id.count == 0 ? 0 : rest.coefficient_of(id.atoms[0]), evaluator_.range(id)};
            if (!all.rest) all.digits.push_back(own);
            if (all.digits[place].stride != own.stride || !own.values.is_bounded()) return false;
            all.digits[place].values = all.digits[place].values.hull(own.values);
            rest = rest - id * own.stride;
        }
        if (!rest.is_valid) return false;
        symbolic::interval bytes = evaluator_.range(rest);
        bytes.high = symbolic::upper_sum(bytes.high, static_cast<std::int64_t>(touched.size));
        all.rest = all.rest ? all.rest->hull(bytes) : bytes;
        return bytes.is_bounded();
    }

    const index_model& model_;
    symbolic::input_ranges inputs_;
    symbolic::model_evaluator evaluator_;
    std::vector<symbolic::linear_form> ids_;
    bool is_hopeless_ = false;
};

}  // namespace clsafe::detail::inspection
