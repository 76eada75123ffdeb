/* For libFuzzer: the runtime's inflate stays in bounds, and decodes whatever zlib does, alike. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "inflate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2) return 0;
  const size_t wanted = 1 + (data[0] | data[1] << 8) % 4096;
  uint8_t *ours = malloc(wanted), *theirs = malloc(wanted);
  const bool done = wb_inflate(data + 2, size - 2, ours, wanted);

  z_stream stream = {
      .next_in = (Bytef *)data + 2, .avail_in = size - 2, .next_out = theirs, .avail_out = wanted};
  inflateInit2(&stream, -MAX_WBITS);
  inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  if (stream.avail_out == 0 && !done) abort();
  if (done && memcmp(ours, theirs, wanted - stream.avail_out)) abort();
  free(ours);
  free(theirs);
  return 0;
}
