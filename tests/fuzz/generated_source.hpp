// Turns any bytes into a source whose kernel heads are well formed, in many spellings.
#pragma once

#include <clsafe/detail/text.hpp>

namespace fuzz {

class source_generator {
public:
    explicit source_generator(std::string_view choices) : choices_{choices} {}

    /// Its kernels are k0, k1, ..., and its conditions depend on the macro OPTION.
    std::string source() {
        std::string text = "typedef int T0;\n#define M0 float\n#define G __global\n";
        for (int kernels = 0; !choices_.empty() && kernels < 8;) {
            if (below(3) != 0) {
                text += definition();
            } else {
                const std::string name = join({"k", kernels++});
                text += varied([&] { return head(name); }) + " {" +
                        pick({"", " p0[0] = '}'; ", "\n#if 0\n}\n#endif\n"}) + "}\n";
            }
        }
        return text;
    }

private:
    static std::string join(std::initializer_list<clsafe::detail::text_piece> pieces) {
        return clsafe::detail::join(pieces);
    }

    std::size_t below(std::size_t count) {
        if (choices_.empty()) return 0;
        const auto byte = static_cast<unsigned char>(choices_.front());
        choices_.remove_prefix(1);
        return byte % count;
    }
    std::string pick(std::initializer_list<std::string> options) {
        return options.begin()[below(options.size())];
    }
    std::string gap() { return pick({" ", " ", " ", "\t", " /* ,) */ ", " \\\n "}); }

    /// One piece of text, or two under a condition.
    template <class Make>
    std::string varied(Make make) {
        if (below(3) != 0) return make();
        return join({pick({"#if 0", "#if 1", "#ifdef OPTION", "#if !OPTION", "#if 0\n#elif OPTION"}), "\n",
                     make(), pick({"\n#else\n", "\n#elif 1\n"}), make(), "\n#endif\n"});
    }

    std::string type() {
        return pick({"float", "uint4", "half", "unsigned", "long unsigned int", "signed char", "M0", "M0",
                     join({"T", below(typedefs_)}), join({"T", below(typedefs_)})});
    }

    std::string definition() {
        if (below(2) == 0)
            return varied([&] {
                return join(
                    {"#undef M0\n#define M0", gap(), pick({"short", "const double", "T0", "uchar3"}), "\n"});
            });
        const std::string name = join({"T", typedefs_});
        const std::string text = varied([&] {
            return join({"typedef", gap(),
                         pick({type(), type(), "const " + type(), "struct { int a, b; }", "enum { one }"}),
                         gap(), name, pick({"", "", "", "[2]", " __attribute__((ext_vector_type(2)))"}),
                         ";\n"});
        });
        return ++typedefs_, text;
    }

    std::string parameter(std::size_t index) {
        const std::string name = join({"p", index}), constness = pick({"", "const"});
        if (index != 0 && below(3) == 0) return join({constness, gap(), type(), gap(), name});
        std::string words[] = {pick({"__global", "global", "G", "__local", "constant"}), constness, type()};
        std::swap(words[0], words[below(3)]);
        std::swap(words[1], words[1 + below(2)]);
        return join({words[0], gap(), words[1], gap(), words[2], gap(),
                     pick({"*" + name, "* const restrict " + name, name + "[]", "(*" + name + ")[2]"})});
    }

    std::string head(const std::string& name) {
        std::string list = parameter(0);
        for (std::size_t i = 1, count = 1 + below(3); i < count; ++i)
            list += join({",", gap(), parameter(i)});
        return join(
            {pick({"__kernel void", "void kernel", "kernel __attribute__((vec_type_hint(int))) void"}), gap(),
             name, "(", list, ")"});
    }

    std::string_view choices_;
    std::size_t typedefs_ = 1;
};

}  // namespace fuzz
