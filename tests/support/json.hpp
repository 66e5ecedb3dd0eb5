// A JSON reader that refuses whatever RFC 8259 does, ill-formed UTF-8 included.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace test {

struct json {
    std::string key;          ///< In the object that holds it.
    std::string text;         ///< Of a string, in UTF-8, or of a number.
    std::vector<json> items;  ///< Of an array or an object.

    const json& operator[](std::string_view name) const {
        for (const json& item : items)
            if (item.key == name) return item;
        throw std::runtime_error{"no member " + std::string{name}};
    }
};

/// It has no need of `true`, `false`, `null`, signs, exponents or escapes past U+00FF.
class json_reader {
public:
    static json read(std::string_view text) {
        json_reader reader{text};
        json all = reader.value();
        reader.expect(reader.rest_.empty());
        return all;
    }

private:
    explicit json_reader(std::string_view text) : rest_{text} {}

    void expect(bool holds) const {
        if (!holds) throw std::runtime_error{"not JSON, before: " + std::string{rest_.substr(0, 40)}};
    }
    unsigned next() {
        expect(!rest_.empty());
        const auto byte = static_cast<unsigned char>(rest_[0]);
        rest_.remove_prefix(1);
        return byte;
    }
    bool take(char c) {
        while (rest_.starts_with('\n') || rest_.starts_with(' ')) next();
        return rest_.starts_with(c) && next() != 0;
    }
    std::string digits() {
        std::string out;
        while (!rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9') out += static_cast<char>(next());
        expect(!out.empty());
        return out;
    }

    json value() {
        json out;
        if (const bool object = take('{'); object || take('[')) {
            do {
                expect(!object || take('"'));
                const std::string key = object ? string() : "";
                expect(!object || take(':'));
                out.items.emplace_back(value()).key = key;
            } while (take(','));
            expect(take(object ? '}' : ']'));
        } else if (take('"')) {
            out.text = string();
        } else {
            out.text = digits();
            expect(out.text.size() == 1 || out.text[0] != '0');
            if (take('.')) out.text += '.' + digits();
        }
        return out;
    }

    std::string string() {
        std::string out;
        for (unsigned byte = next(); byte != '"'; byte = next()) {
            expect(byte >= 0x20);
            if (byte == '\\') {
                expect(next() == 'u' && next() == '0' && next() == '0');
                const std::string hex{static_cast<char>(next()), static_cast<char>(next())};
                byte = static_cast<unsigned>(std::stoul(hex, nullptr, 16));
                if (byte >= 0x80) out += static_cast<char>(0xc0 | byte >> 6);
                out += static_cast<char>(byte < 0x80 ? byte : 0x80 | (byte & 0x3f));
                continue;
            }
            out += static_cast<char>(byte);
            if (byte < 0x80) continue;
            const unsigned more = byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : 1;
            unsigned code = byte & (0x3fU >> more);
            for (unsigned i = 0; i < more; ++i) {
                const unsigned follower = next();
                expect(follower >> 6 == 2);
                code = code << 6 | (follower & 0x3f), out += static_cast<char>(follower);
            }
            constexpr unsigned least[] = {0, 0x80, 0x800, 0x10000};
            expect(byte >= 0xc0 && byte < 0xf8 && code >= least[more] && code <= 0x10ffff &&
                   code >> 11 != 0x1b);
        }
        return out;
    }

    std::string_view rest_;
};

}  // namespace test
