#include "shm/ring_copy.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace weft::shm {

#ifdef __x86_64__

namespace {

void stream_bytes(std::byte *to, const std::byte *from, std::size_t size) {
  std::size_t done = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  copy_bytes(to, from, done);
  for (; done + cache_line <= size; done += cache_line)
    for (std::size_t part = done; part != done + cache_line; part += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + part), load_as<__m128i>(from + part));
  copy_bytes(to + done, from + done, size - done);
}

void stream_packed(std::byte *to, const Buffer &from, std::size_t offset, std::size_t size) {
  alignas(cache_line) std::array<std::byte, 2048> packed;
  for (std::size_t done = 0; done < size; done += packed.size()) {
    const std::size_t part = std::min(packed.size(), size - done);
    from.pack_range(packed.data(), offset + done, part);
    stream_bytes(to + done, packed.data(), part);
  }
}

} // namespace

void copy_to_ring(FasterOfTwo &stores, std::byte *to, const Buffer &from, std::size_t offset,
                  std::size_t size) {
  if (size < shortest_ring_copy)
    return from.pack_range(to, offset, size);
  const auto [streams, is_timed] = stores.next();
  // The fences keep other stores out of the time, and this copy's in it.
  if (is_timed)
    _mm_mfence();
  const Nanoseconds start = is_timed ? now() : 0;
  if (!streams)
    from.pack_range(to, offset, size);
  else if (from.is_contiguous())
    stream_bytes(to, from.data() + offset, size);
  else
    stream_packed(to, from, offset, size);
  if (is_timed) {
    _mm_mfence();
    // The reader then pays for a trip to memory, which a shared cache would have spared it.
    stores.report(streams, (now() - start) * (streams ? 3 : 2) / 2, size);
  } else if (streams) {
    _mm_sfence(); // a release does not order such stores
  }
}

#else

void copy_to_ring(FasterOfTwo & /*stores*/, std::byte *to, const Buffer &from, std::size_t offset,
                  std::size_t size) {
  from.pack_range(to, offset, size);
}

#endif

} // namespace weft::shm
