// Buffers, images and their transfers.
#include <clsafe/clsafe.hpp>

using namespace clsafe;

constexpr std::size_t pixels = std::size_t{3968} * 2272;

struct node {
    int value;
    node* next;
};

void transfer_data(const queue& q, const std::array<uchar4, pixels>& frame, buffer<float>& reals,
                   std::vector<float>& host) {
    // Hazard 1: the frame's bytes taken for its pixels, and the reverse.
#if WRONG == 1  // clsafe: the host range's length differs from the buffer's
    buffer<uchar4, pixels / 4>{q}.write(frame);
#else
    buffer<uchar4, pixels>{q}.write(frame);
#endif
#if WRONG == 2  // clsafe: the host range's element type differs
    buffer<unsigned char, pixels>{q}.write(frame);
#else
    buffer<uchar4, pixels>{q, frame};
#endif
#if WRONG == 3  // clsafe: the host range that a read fills is const
    reals.read(std::as_const(host));
#else
    reals.read(host);
#endif
#if WRONG == 4  // clsafe: the host data must be a contiguous range
    reals.write(host.data());
#else
    reals.write(std::span{host.data(), host.size()});
#endif
#if WRONG == 5  // clsafe: a const buffer cannot be written
    std::as_const(reals).write(host);
#else
    reals.write(host);
#endif
#if WRONG == 6  // clsafe: this element type cannot cross to a device
    buffer<std::string>{q, 1};
#else
    buffer<char>{q, 1};
#endif
#if WRONG == 7  // clsafe: this element type cannot cross to a device
    buffer<bool>{q, 1};
#else
    buffer<std::uint8_t>{q, 1};
#endif
#if WRONG == 8  // clsafe: this element type holds a host pointer
    buffer<node>{q, 1};
#else
    buffer<int2>{q, 1};
#endif
#if WRONG == 9  // clsafe: a copy's source has another element type
    reals.copy_from(buffer<int>{q, 1});
#else
    reals.copy_from(buffer<float>{q, 1});
#endif
#if WRONG == 10  // clsafe: a copy's source has another length
    buffer<float, 2>{q}.copy_from(buffer<float, 3>{q});
#else
    buffer<float, 2>{q}.copy_from(buffer<float, 2>{q});
#endif
#if WRONG == 11  // clsafe: an asynchronous transfer must own its host memory
    reals.write_async(std::span{host});
#else
    reals.write_async(host);
#endif
#if WRONG == 12  // clsafe: a pixel has one, two or four channels
    image2d<uchar3>{q, 1, 1};
#else
    image2d<uchar4>{q, 1, 1};
#endif
}
