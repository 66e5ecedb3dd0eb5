// Generates kernels whose indices mix integer types, guards, loops, jumps, helpers and pointers.
//
// Each access has a buffer of its own, as far as they last, so that a test can make each one just too short.
#pragma once

#include <clsafe/detail/text.hpp>
#include <random>
#include <string>
#include <vector>

namespace test {

class index_generator {
public:
    static constexpr std::size_t buffer_count = 10;

    explicit index_generator(std::uint64_t seed) : random_{seed} {}

    /// The parameters are the buffers, `memory`, and then the values.
    std::string kernel() {
        std::string text = "typedef struct { short low; int high[2]; } limits;\n";
        for (helpers_ = 0; helpers_ < 2; ++helpers_) text += helper();
        text += "__kernel void k(";
        for (std::size_t i = 0; i < buffer_count; ++i) {
            text += join({"__global ", one_of({"char", "char", "int"}), "* b", i, ", "});
        }
        text +=
            "__global const int* memory, int n, int m, uint u, long l, ulong w, uchar c, int2 v, limits s) "
            "{\n";
        constants_ = {"n", "n", "n", "m", "m", "u", "u", "l", "w", "c", "v.x", "v.y", "s.low", "s.high[1]"};
        uses_groups_ = chance(40);
        is_in_kernel_ = true;
        variables_.clear();
        text +=
            join({"int table[", 4 + below(12), "]; int2 pair = v; __global char* p = (__global char*)b0;\n"});
        text += declaration(position());
        return text + statements(3, 3 + below(4)) + "}\n";
    }

private:
    static std::string join(std::initializer_list<clsafe::detail::text_piece> pieces) {
        return clsafe::detail::join(pieces);
    }

    std::size_t below(std::size_t count) { return random_() % count; }
    bool chance(std::size_t percent) { return below(100) < percent; }
    std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }
    std::string new_name() { return join({"x", names_++}); }

    std::string type() {
        return one_of({"int", "int", "int", "int", "uint", "uint", "long", "ulong", "size_t", "short",
                       "uchar", "char"});
    }

    std::string literal() {
        if (chance(90))
            return one_of({"0", "1", "1", "2", "2", "3", "4", "5", "7", "8", "15", "16", "1u", "4u", "2L",
                           "3UL", "(-1)"});
        return one_of({"255", "65536", "0x7fffffff", "0x7ffffffe", "0x80000000", "0xffffffff",
                       "(-0x7fffffff - 1)", "(~3)", "(~7u)", "0x55", "12", "31", "(-4)", "0x100000000",
                       "0x4000000000000000", "0x7fffffffffffffff", "0xffffffffffffffff"});
    }

    std::string position() {
        const std::string dimension = chance(80) ? "(0)" : "(1)";
        if (uses_groups_ && chance(70)) {
            return one_of(
                       {"get_local_id", "get_local_id", "get_group_id", "get_local_size", "get_num_groups"}) +
                   dimension;
        }
        return (chance(80) ? "get_global_id" : one_of({"get_global_size", "get_global_offset"})) + dimension;
    }

    /// The latest variables are the likeliest, so that guards and indices meet.
    std::string variable() {
        const std::size_t reach =
            chance(70) ? std::min<std::size_t>(variables_.size(), 2) : variables_.size();
        return variables_[variables_.size() - 1 - below(reach)];
    }

    std::string invariant() { return chance(50) ? literal() : one_of(constants_); }

    std::string operand() {
        if (chance(60)) return variable();
        if (chance(70) || !is_in_kernel_) return invariant();
        if (chance(60)) return position();
        return one_of({"memory[0]", "((__global const uchar*)memory)[1]", "pair.x", "pair.y"});
    }

    std::string expression(int depth) {
        if (depth == 0 || chance(25)) return operand();
        const std::size_t form = below(100);
        const std::string left = expression(depth - 1);
        if (form < 35) return join({"(", left, one_of({" + ", " + ", " - "}), expression(depth - 1), ")"});
        if (form < 60)
            return join(
                {"(", left, one_of({" * ", " * ", " / ", " % ", " >> ", " << ", " & "}), invariant(), ")"});
        if (form < 70)
            return join({"(", left, one_of({" * ", " / ", " % ", " >> ", " << ", " & ", " | ", " ^ "}),
                         operand(), ")"});
        if (form < 76)
            return join(
                {one_of({"(" + type() + ")", "(" + type() + ")", "-", "~", "!", "abs"}), "(", left, ")"});
        if (form < 83)
            return join({"(", condition(depth - 1), " ? ", left, " : ", expression(depth - 1), ")"});
        if (form < 85) return condition(depth - 1);
        if (form < 89 && helpers_ > 0) return join({"f", below(helpers_), "(", left, ", ", operand(), ")"});
        const std::string cast = one_of({"(int)", "(int)", "(uint)"});
        if (form < 95)
            return join({one_of({"min(", "max(", "min(", "mul24("}), cast, left, ", ", cast, operand(), ")"});
        return join({one_of({"clamp(", "mad24(", "select("}), cast, left, ", ", cast, invariant(), ", ", cast,
                     operand(), ")"});
    }

    std::string comparison() { return one_of({" < ", " < ", " < ", " <= ", " > ", " >= ", " == ", " != "}); }

    std::string condition(int depth) {
        if (depth > 0 && chance(30)) {
            return join({one_of({"(", "(", "!("}), condition(depth - 1),
                         one_of({" && ", " && ", " || ", " & ", " | "}), condition(depth - 1), ")"});
        }
        return join({"(", chance(60) ? variable() : expression(1), comparison(),
                     chance(60) ? invariant() : expression(1), ")"});
    }

    std::string declaration(const std::string& initialiser) {
        variables_.push_back(new_name());
        return join({type(), " ", variables_.back(), " = ", initialiser, ";\n"});
    }

    std::string assignment() {
        const std::string assigned = variable();
        if (chance(30)) return assigned + one_of({"++", "--"});
        if (chance(50))
            return join(
                {assigned, one_of({" += ", " += ", " -= ", " *= ", " >>= ", " /= ", " ^= "}), invariant()});
        return join({assigned, " = ", expression(2)});
    }

    std::string access() {
        const std::string buffer = join({"b", 1 + buffers_++ % (buffer_count - 1)});
        const std::string index = expression(static_cast<int>(below(3)));
        const std::size_t form = below(100);
        if (form < 68) return join({buffer, "[", index, "] = 0;\n"});
        if (form < 74) return join({"table[", index, "] = 0;\n"});
        if (form < 78) return join({"vload2(", index, ", ", buffer, " + ", invariant(), ");\n"});
        if (form < 82) return join({"*(__global int2*)(", buffer, " + ", index, ") = 0;\n"});
        if (form < 86) return join({"put((__global char*)", buffer, ", ", index, ");\n"});
        if (form < 90) return join({condition(1), one_of({" && ", " || "}), buffer, "[", index, "];\n"});
        if (form < 92) return join({buffer, "[", variable(), "++] = 0;\n"});
        return one_of({"*p++ = 0;\n", "p[" + index + "] = 0;\n", "p += " + invariant() + ";\n",
                       "pair.y = " + index + ";\n", "pair = pair.yx + 1;\n",
                       "p = (__global char*)" + buffer + ";\n", "if (p < (__global char*)b0 + n) *p = 0;\n"});
    }

    std::string block(int depth) {
        const std::size_t outer = variables_.size();
        const std::string text = statements(depth - 1, 1 + below(3));
        variables_.resize(outer);
        return "{\n" + text + "}\n";
    }

    std::string loop(int depth) {
        const std::string start = declaration(chance(60) ? operand() : expression(1));
        const std::string counter = variables_.back();
        const std::string tested =
            chance(80) ? counter : join({counter, one_of({" + ", " * "}), invariant()});
        const bool rises = chance(65);
        const std::string order =
            rises ? one_of({" < ", " < ", " < ", " <= ", " != "}) : one_of({" > ", " > ", " >= ", " != "});
        const std::string test =
            chance(85) ? join({tested, order, chance(70) ? invariant() : expression(1)}) : condition(1);
        std::string step =
            counter +
            (rises ? one_of({"++", "++", "++", " += " + invariant(), " += " + operand(), " *= 2", " <<= 1"})
                   : one_of({"--", "--", " -= " + invariant(), " >>= 1", " /= 2",
                             " = (" + counter + " + 1) / 2"}));
        if (chance(20)) step += ", " + assignment();
        ++loops_;
        const std::string body = block(depth);
        --loops_;
        if (chance(70)) return join({start, "for (; ", test, "; ", step, ") ", body});
        if (chance(50)) return join({start, "do {", body, step, "; } while (", test, ");\n"});
        return join(
            {start, "while (", chance(50) ? join({counter, "--"}) : test, ") {", body, step, "; }\n"});
    }

    std::string leave() {
        if (loops_ > 0 && chance(70)) return one_of({"break;\n", "continue;\n"});
        return is_in_kernel_ ? "return;\n" : join({"return ", expression(1), ";\n"});
    }

    std::string branch(int depth) {
        const std::string test = condition(2);
        if (chance(25)) return join({"if (", test, ") ", leave()});
        if (loops_ > 0 && chance(20)) {
            const std::string used = is_in_kernel_ ? access() : "";
            return join(
                {"if (", test, ") { ", used, variable(), "++; ", variable(), " += ", invariant(), "; }\n"});
        }
        const std::string then = block(depth);
        return join({"if (", test, ") ", then, chance(35) ? "else " + block(depth) : ""});
    }

    std::string jumps(int depth) {
        const std::string tested = expression(1);
        const std::string first = block(depth);
        const std::string second = block(depth);
        const std::string label = new_name();
        if (chance(15))
            return join({"if (", condition(1), ") goto ", label, ";\n", first, label, ": ", second});
        if (chance(10)) return join({label, ": ", first, "if (", condition(1), ") goto ", label, ";\n"});
        if (chance(20))
            return join({"do {", first, "if (", condition(1), ") break;\n", second, "} while (0);\n"});
        return join({"switch (", tested, ") { case 0: ", first, one_of({"", "break;"}), " case 3: case -1: ",
                     second, one_of({"", "break;"}), chance(50) ? " default: " + block(depth) : "", "}\n"});
    }

    std::string statements(int depth, std::size_t count) {
        std::string text;
        for (std::size_t i = 0; i < count; ++i) {
            const std::size_t form = below(depth > 0 ? 100 : 60);
            if (form < 33 && is_in_kernel_) {
                text += access();
            } else if (form < 46) {
                text += declaration(expression(2));
            } else if (form < 60) {
                text += assignment() + ";\n";
            } else {
                text += form < 80 ? branch(depth) : form < 96 ? loop(depth) : jumps(depth);
            }
        }
        return text;
    }

    std::string helper() {
        variables_ = {"a", "b"};
        constants_ = {"b"};
        const std::string head = join({type(), " f", helpers_, "(", type(), " a, ", type(), " b) {\n"});
        const std::string body = statements(1, below(3));
        const std::string put =
            helpers_ == 0 ? "void put(__global char* to, int at) { if (at != 3) to[at] = 0; }\n" : "";
        return join({put, head, body, "return ", expression(2), ";\n}\n"});
    }

    std::mt19937_64 random_;
    std::vector<std::string> variables_;  ///< Those in scope.
    std::vector<std::string> constants_;  ///< Parameters that are seldom assigned, or never.
    std::size_t names_ = 0;
    std::size_t buffers_ = 0;
    std::size_t helpers_ = 0;
    int loops_ = 0;
    bool uses_groups_ = false;
    bool is_in_kernel_ = false;
};

}  // namespace test
