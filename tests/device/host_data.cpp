// The forms that host data can take in a transfer: padded rows, and arrays of several dimensions.
#include "support/test.hpp"

namespace {

using clsafe::buffer;
using clsafe::pitched;
using clsafe::range;
using clsafe::size_error;
using ints = std::vector<int>;

TEST_CASE("a built-in array of several dimensions is host data, in row order") {
    const clsafe::queue q;
    const int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
    buffer numbers{q, table};
    static_assert(std::is_same_v<decltype(numbers), buffer<int>>);
    CHECK(numbers.read() == ints{1, 2, 3, 4, 5, 6});

    int cube[3][1][2] = {};
    buffer<int, 6>{q, table}.read(cube);
    CHECK(cube[2][0][1] == 6);

    int column[2][1] = {};
    numbers.read(column, range{1, 2}.offset(2, 0), range{3, 2});
    CHECK(column[1][0] == 6);
    CHECK_ERROR(numbers.write(column), size_error, "2 elements on the host");

    static constexpr clsafe::source negate_cl =
        "__kernel void negate(__global int* a) { a[get_global_id(0)] *= -1; }";
    clsafe::kernel_from<negate_cl, "negate">{q}(6, clsafe::chunked{cube});
    CHECK(cube[0][0][0] == -1);
    CHECK(cube[2][0][1] == -6);
}

TEST_CASE("a box of a buffer moves to and from padded rows, and the padding is left alone") {
    const clsafe::queue q;
    buffer<int> grid{q, 8};
    // The last row needs no padding.
    const ints padded{1, 2, -1, 3, 4, -1, -1, -1, -1, 5, 6, -1, 7, 8};
    const range cube{2, 2, 2};
    grid.write(pitched{padded, 3, 3}, cube, cube);
    CHECK(grid.read() == test::iota<int>(8, 1));

    // Often enough for a GPU to start relaying small transfers through pinned memory.
    for (int round = 0; round < 100; ++round) {
        ints back(padded.size(), -1);
        grid.read(pitched{back, 3, 3}, cube, cube);
        REQUIRE(back == padded);
    }
    ints corner(6, -1);
    grid.read(pitched{corner, 4}, range{2, 2}.offset(1, 0), range{4, 2});
    CHECK(corner == ints{2, 3, -1, -1, 6, 7});
    grid.read(pitched{corner, 2}, range{2, 1}, range{4, 2});
    CHECK(corner == ints{1, 2, -1, -1, 6, 7});

    CHECK_ERROR(grid.write(pitched{padded, 1}, cube, cube), size_error, "longer than the row pitch of 1");
    CHECK_ERROR(grid.write(pitched{padded, 3, 1}, cube, cube), size_error, "more rows than the 1");
    CHECK_ERROR(grid.write(pitched{padded, 12}, cube, cube), size_error, "14 elements", "needs 38",
                "not bytes");
    CHECK_ERROR(grid.write(pitched{padded, SIZE_MAX / 2}, cube, cube), size_error, "14 elements");
}

TEST_CASE("an image moves to and from padded rows") {
    using clsafe::int4;
    const clsafe::queue q;
    if (test::skip(q.device().limits().image2d[0] == 0, "the device has no images")) return;
    std::vector<int4> picture(15);
    for (std::size_t i = 0; i < picture.size(); ++i) picture[i].x = static_cast<int>(i);
    const auto first_channel = [](const std::vector<int4>& pixels) {
        ints values(pixels.size());
        for (std::size_t i = 0; i < pixels.size(); ++i) values[i] = pixels[i].x;
        return values;
    };

    clsafe::image2d<int4> flat{q, 2, 3};
    flat.write(pitched{picture, 5});
    CHECK(first_channel(flat.read()) == ints{0, 1, 5, 6, 10, 11});
    std::vector<int4> part(4, int4{-1, 0, 0, 0});
    flat.read(pitched{part, 3}, range{1, 2}.offset(1, 1));
    CHECK(first_channel(part) == ints{6, -1, -1, 11});

    clsafe::image3d<int4> deep{q, 1, 2, 2};
    deep.write(pitched{picture, 2, 4});
    CHECK(first_channel(deep.read()) == ints{0, 2, 8, 10});
}

}  // namespace
