// Expands the rules into a kernel. A `place` says what is legal at the current point, and is passed down by
// value. Helper functions are collected on the side, each before the first function that calls it.
#include "generator.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <map>
#include <random>
#include <stdexcept>

#include "access_rules.hpp"
#include "objects.hpp"
#include "statement_rules.hpp"
#include "value_rules.hpp"

namespace generator {
namespace {

using std::string;
using std::to_string;

const string planted_comment = "/* planted */";
constexpr int deepest_statement = 3;
constexpr int deepest_expression = 2;

struct place {
    unsigned offers = nothing;
    int statement_depth = 0;
    int expression_depth = 0;
    string counter{};
    string leave{};  ///< The statement that returns from the current function.
};

/// The holes that one use of a rule fills with given text. "@" is among them.
using bindings = std::map<string, string>;

/// An expression for the start of an object.
struct pointer {
    string text;
    string setup{};
    bool through_integer = false;
};

class writer {
public:
    writer(unsigned seed, int size) : random_{seed}, statements_left_{1 + below(size)} {
        made_.seed = seed;
        made_.name = "k" + to_string(seed);
        made_.dimensions = 1 + static_cast<unsigned>(below(2) * below(3));
        made_.cooperative = below(5) < 2;
        made_.planted.trigger = static_cast<trigger>(below(6) % 4);
        objects_ = argument_objects(made_.cooperative);
        for (const object& own : own_objects(made_.cooperative, cells + below(12), to_string(seed)))
            if (below(3) == 0) objects_.push_back(own);
    }

    kernel write() {
        for (const object& each : objects_) helpers_ += each.file_scope;
        string text = "__kernel void " + made_.name + "(" + parameters() + ") {\n";
        text += opening();
        text += body();
        text += closing() + "\n}\n";
        made_.text = helpers_ + text;
        const string before = made_.text.substr(0, made_.text.find(planted_comment));
        made_.planted.line = 1 + static_cast<int>(std::count(before.begin(), before.end(), '\n'));
        return made_;
    }

private:
    // Drawing and expanding. Two draws never share a C++ expression, whose order would depend on the
    // compiler.

    int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

    template <class Table>
    const auto& any_of(const Table& table) {
        return table[static_cast<std::size_t>(below(static_cast<int>(std::size(table))))];
    }

    template <class Table>
    const auto& draw(const Table& table, unsigned offers) {
        for (;;) {
            const auto& drawn = any_of(table);
            if ((drawn.needs & ~offers) == 0) return drawn;
        }
    }

    bindings with_suffix(bindings given = {}) {
        given["@"] = to_string(made_.seed) + "_" + to_string(++suffixes_);
        return given;
    }

    string expand(std::string_view pattern, const place& at, const bindings& given) {
        string text;
        for (std::size_t next = 0; next < pattern.size();) {
            const char letter = pattern[next++];
            if (letter == '@') {
                text += given.at("@");
            } else if (letter != '$') {
                text += letter;
            } else {
                string hole;
                while (next < pattern.size() && (std::isalpha(pattern[next]) != 0 || pattern[next] == '_'))
                    hole += pattern[next++];
                text += given.contains(hole) ? given.at(hole) : fill(hole, at, given.at("@"));
            }
        }
        return text;
    }

    template <class Rule>
    string apply(const Rule& drawn, const place& at, const bindings& given) {
        const string helper = expand(drawn.helper, at, given);
        if (!helper.empty()) helpers_ += helper + "\n";
        return expand(drawn.text, at, given);
    }

    string fill(const string& hole, const place& at, const string& suffix) {
        if (hole == "number") return to_string(below(1000)) + "u";
        if (hole == "counter") return "(int)" + at.counter;
        if (hole == "leave") return at.leave;
        if (hole == "value") return "(" + expression(value_rules, at) + ")";
        if (hole == "condition") return expression(condition_rules, at);
        if (hole == "trips") return expression(trip_rules, at);
        if (hole == "exchange") return expression(exchange_rules, at);
        if (hole == "load") return load(at);
        if (hole == "walk") return walk(at);
        if (hole == "access")
            return may_plant() && below(3) == 0 ? planted_statement(at) : access_statement(at);

        place inside = at;
        ++inside.statement_depth;
        if (!hole.starts_with("group_")) inside.offers &= ~whole_group;
        if (hole.ends_with("call")) return call(inside, suffix);
        if (hole.ends_with("block")) return block(inside);
        if (!hole.ends_with("body")) throw std::logic_error{"a rule has the unknown hole $" + hole};
        inside.offers |= loop_counter;
        inside.counter = "i" + suffix;
        return block(inside);
    }

    template <class Table>
    string expression(const Table& table, place at, const bindings& given = {}) {
        const unsigned room = at.expression_depth < deepest_expression ? nesting : nothing;
        ++at.expression_depth;
        const rule& drawn = draw(table, at.offers | room);
        return apply(drawn, at, with_suffix(given));
    }

    // Accesses

    /// An object that a pointer to `target` could point to as well.
    const object& other_than(const object& target) {
        for (;;) {
            const object& other = any_of(objects_);
            if (other.space == target.space) return other;
        }
    }

    pointer pointer_to(const object& target, int steps, const place& at, unsigned offers) {
        pointer result{target.expression};
        // On NVIDIA a plain launch can fault if the address of such a table has been an integer.
        const bool is_table = target.space == "__constant" && !target.is_argument;
        for (int step = 0; step < steps; ++step) {
            const bool is_stored = below(3) == 0;
            const pointer_rule& drawn =
                is_stored ? draw(stored_pointer_rules, offers) : draw(followed_pointer_rules, offers);
            if (is_table && drawn.through_integer) continue;
            const bindings given = with_suffix(
                {{"p", result.text}, {"S", target.space}, {"other", other_than(target).expression}});
            result.text = apply(drawn, at, given);
            if (*drawn.setup != 0) result.setup += expand(drawn.setup, at, given) + " ";
            result.through_integer |= drawn.through_integer;
        }
        return result;
    }

    static string from_first_cell(const object& target, const string& index) {
        return target.first.empty() ? index : "(" + target.first + " + " + index + ")";
    }

    string index_into(const object& target, const access_rule& access, const place& at) {
        const auto last = static_cast<unsigned>(target.span - access.width);
        const unsigned mask = std::bit_floor(last + 1) - 1;
        string index = expression(index_rules, at, {{"last", to_string(last)}, {"mask", to_string(mask)}});
        if ((access.needs & aligned) != 0) index = "(" + index + " & ~3)";
        return from_first_cell(target, index);
    }

    string load(const place& at) {
        const object& target = any_of(objects_);
        const access_rule& drawn = draw(load_rules, target.offers);
        const pointer start = pointer_to(target, below(3) / 2, at, nothing);
        const string index = index_into(target, drawn, at);
        return apply(drawn, at,
                     with_suffix({{"p", start.text}, {"i", index}, {"S", target.space}, {"here", ""}}));
    }

    string walk(const place& at) {
        const object& target = any_of(objects_);
        const pointer start = pointer_to(target, below(2), at, statement);
        const string first =
            target.first.empty() ? start.text : "(" + start.text + " + " + target.first + ")";
        const rule& drawn = draw(walk_rules, target.offers);
        const bindings given =
            with_suffix({{"p", first}, {"S", target.space}, {"span", to_string(target.span)}});
        return "{ " + start.setup + apply(drawn, at, given) + " }";
    }

    const access_rule& draw_access(unsigned offers) {
        const bool write = (offers & writable) != 0 && below(3) != 0;
        return write ? draw(store_rules, offers) : draw(load_rules, offers);
    }

    static bool writes(const access_rule& access) { return (access.needs & (writable | atomics)) != 0; }

    string access_text(const object& target, const access_rule& access, const pointer& start,
                       const string& index, const string& comment, const place& at) {
        const string text =
            apply(access, at,
                  with_suffix({{"p", start.text}, {"i", index}, {"S", target.space}, {"here", comment}}));
        return "{ " + start.setup + (writes(access) ? text : "sum = sum * 3 + " + text + ";") + " } " +
               comment;
    }

    string access_statement(const place& at) {
        const object& target = any_of(objects_);
        const access_rule& drawn = draw_access(target.offers);
        const pointer start = pointer_to(target, below(3), at, statement);
        const string index = index_into(target, drawn, at);
        return access_text(target, drawn, start, index, "", at);
    }

    // The planted access

    bool may_plant() const { return made_.planted.object.empty(); }

    bool everyone_strays() const {
        return made_.planted.trigger == trigger::shift || made_.planted.trigger == trigger::loop;
    }

    string planted_index(const object& target, const access_rule& access, const place& at) {
        if (made_.planted.trigger == trigger::shift) return from_first_cell(target, "stray");
        if (made_.planted.trigger == trigger::loop) return from_first_cell(target, "turn");
        const string harmless = "(int)" + index_into(target, access, at);
        const string type = any_of(std::array{"", "(long)", "(size_t)"});
        if (made_.planted.trigger == trigger::victim)
            return type + "(me == victim ? stray : " + harmless + ")";
        return type + "(steer[me] != 0 ? steer[me] : " + harmless + ")";
    }

    string planted_statement(const place& at) {
        const object* target = &any_of(objects_);
        while (target->name.empty()) target = &any_of(objects_);

        // `stray` is not a multiple of four, so the harmless launches would be misaligned.
        const access_rule& drawn =
            draw_access(everyone_strays() ? target->offers & ~aligned : target->offers);
        // A pointer that is made from an integer is not held to a member.
        pointer start = pointer_to(*target, below(3), at, statement);
        while (target->is_member && start.through_integer) start = pointer_to(*target, 1, at, statement);

        planted_access& planted = made_.planted;
        planted.object = target->name;
        planted.length = target->length;
        planted.width = drawn.width;
        planted.last_inside = target->span - drawn.width;
        planted.write = writes(drawn);
        planted.in_buffer = target->is_argument && target->space != "__local";
        planted.through_integer = start.through_integer;

        const string index = planted_index(*target, drawn, at);
        const string loop =
            planted.trigger == trigger::loop ? "for (int turn = 0; turn <= stray; ++turn)" : "";
        const string access = access_text(*target, drawn, start, index, planted_comment, at);
        return "{ marks[me] |= " + to_string(reached_planted_access) + "; " + loop + "\n" + access + "\n}";
    }

    // Statements and functions

    string one_statement(const place& at) {
        const bool room = --statements_left_ > 0 && at.statement_depth < deepest_statement;
        const rule* drawn = &draw(statement_rules, at.offers | (room ? nesting : nothing));
        // Few rules have barriers, so a place that allows one gets a second chance.
        if ((at.offers & whole_group) != 0 && (drawn->needs & whole_group) == 0 && below(2) == 0)
            drawn = &draw(statement_rules, at.offers | (room ? nesting : nothing));
        return apply(*drawn, at, with_suffix()) + "\n";
    }

    string block(const place& at) {
        string text = "{\n" + one_statement(at);
        while (statements_left_ > 0 && below(2) == 0) text += one_statement(at);
        return text + "}";
    }

    /// Defines a helper that sees all that the kernel sees, and returns a call of it.
    string call(place inside, const string& suffix) {
        inside.offers &= ~(loop_counter | exit_allowed);
        if ((inside.offers & whole_group) == 0) inside.offers |= exit_allowed;
        inside.leave = "return sum + 1;";
        string declared = parameters() + ", uint sum, uint4 lanes, int me";
        string passed = "out, records, totals, marks, addresses, a, b, c, steer, rounds, victim, stray";
        passed += made_.cooperative ? ", tile, sum, lanes, me, mate" : ", sum, lanes, me";
        if (made_.cooperative) declared += ", int mate";
        for (const object& each : objects_) {
            if (each.parameter.empty()) continue;
            declared += ", " + each.parameter;
            passed += ", " + each.argument;
        }
        const string text = block(inside);
        helpers_ += "uint part" + suffix + "(" + declared + ") {\n" + text + "\nreturn sum ^ lanes.x;\n}\n";
        return "part" + suffix + "(" + passed + ")";
    }

    string parameters() const {
        const string common =
            "__global uint* out, __global record* records, __global uint* totals, __global uint* marks,\n"
            "    __global ulong* addresses, __global const uint* a, __global const uint* b, __constant uint* "
            "c,\n"
            "    __global const int* steer, int rounds, int victim, int stray";
        return made_.cooperative ? common + ", __local uint* tile" : common;
    }

    /// The work-item's number in row order, from its position and the size in each dimension.
    string in_row_order(std::string_view position, std::string_view size) {
        string number;
        for (unsigned dimension = made_.dimensions; dimension-- > 0;) {
            const bindings given{{"d", to_string(dimension)}};
            if (!number.empty()) number = "(" + number + ") * " + expand(size, {}, given) + " + ";
            number += expand(position, {}, given);
        }
        return number;
    }

    string opening() {
        const bool by_group = made_.cooperative && below(2) == 0;
        const char* const position = by_group ? "get_group_id($d) * get_local_size($d) + get_local_id($d)"
                                              : "get_global_id($d) - get_global_offset($d)";
        string text = "const int me = " + in_row_order(position, "get_global_size($d)") + ";\n";
        text += "uint sum = me;\nuint4 lanes = (uint4)(1, 2, me, 4);\n";
        if (made_.cooperative) {
            text += "const int mate = " + in_row_order("get_local_id($d)", "get_local_size($d)") + ";\n";
            text += "for (int k = 0; k < 8; ++k) tile[mate * 8 + k] = me + k;\n";
        }
        for (const object& each : objects_)
            if (!each.declaration.empty()) text += each.declaration + "\n";
        return text;
    }

    /// Barriers come first, and early returns only after the last of them.
    string body() {
        place at{.offers = made_.cooperative ? group : nothing, .leave = "{ " + closing() + " return; }"};
        string text = everyone_strays() ? planted_statement(at) + "\n" : "";
        if (made_.cooperative) {
            place together = at;
            together.offers |= whole_group;
            const int kept_for_later = statements_left_ / 4;
            while (statements_left_ > kept_for_later) text += one_statement(together);
        }
        at.offers |= exit_allowed;
        while (statements_left_ > 0) text += one_statement(at);
        if (may_plant()) text += planted_statement(at) + "\n";
        return text;
    }

    /// Makes the results depend on all that the kernel wrote.
    string closing() const {
        string text;
        for (const object& each : objects_) {
            if ((each.offers & writable) == 0 || each.space == "__global") continue;
            text += "for (int k = 0; k < " + to_string(each.span) + "; ++k) sum = sum * 5 + " +
                    each.expression + "[" + from_first_cell(each, "k") + "]; ";
            if (each.is_member)
                text += "if (own.before != " + to_string(fence) +
                        " || own.after != own.before) marks[me] |= " + to_string(private_fence_broken) + "; ";
        }
        return text + "out[me * 8] += sum + lanes.x + 3 * lanes.y + 5 * lanes.z + 7 * lanes.w;";
    }

    std::mt19937 random_;
    int statements_left_;
    int suffixes_ = 0;
    kernel made_;
    std::vector<object> objects_;
    string helpers_;
};

}  // namespace

kernel draw_kernel(unsigned seed, int size) { return writer{seed, size}.write(); }

}  // namespace generator
