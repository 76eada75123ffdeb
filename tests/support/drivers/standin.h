/* What both stand-in drivers share: devices that a test adds, and a record of what is asked.
 * Device memory is host memory, and no kernel runs. A driver's own rules are enforced. */
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "numbers.h"

typedef struct {
  char architecture[64];
  int warp_size, shared_bytes;
} device;

typedef struct {
  uint32_t checksum;
  int owner; /* a context or a device */
} module;

typedef struct {
  const module *module;
  char name[128];
  int max_dynamic_shared;
} function;

enum { MULTIPROCESSORS = 10 };

static device devices[256];
static int device_count;
static struct {
  uint32_t checksum;
  int error;
} refusals[16];
static int refusal_count;
static pthread_mutex_t record_mutex = PTHREAD_MUTEX_INITIALIZER;
static char records[1 << 20];
static size_t records_length;

int standin_init_error, standin_launch_error, standin_static_shared, standin_quiet;
char standin_parameter_sizes[64]; /* of the parameters to record, ending with 0 */

void standin_add_device(const char *architecture, int warp_size, int shared_bytes) {
  device *added = &devices[device_count++];
  snprintf(added->architecture, sizeof added->architecture, "%s", architecture);
  added->warp_size = warp_size;
  added->shared_bytes = shared_bytes;
}

/* A checksum of 0 stands for every image. */
void standin_refuse(uint32_t checksum, int error) {
  refusals[refusal_count].checksum = checksum;
  refusals[refusal_count++].error = error;
}

void standin_forget_refusals(void) { refusal_count = 0; }

/* One JSON object a line, since the last call. */
const char *standin_take_records(void) {
  records[records_length] = 0;
  records_length = 0;
  return records;
}

static void record(const char *format, ...) {
  if (standin_quiet) return;
  va_list values;
  va_start(values, format);
  pthread_mutex_lock(&record_mutex);
  records_length += vsnprintf(records + records_length, 4096, format, values);
  pthread_mutex_unlock(&record_mutex);
  va_end(values);
}

static uint32_t crc32(const uint8_t *data, size_t size) {
  uint32_t crc = ~0u;
  for (size_t i = 0; i < size; i++) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

static int load(module **loaded, const void *image, size_t size, int owner, int ordinal) {
  const uint32_t checksum = crc32(image, size);
  record("{\"event\": \"load\", \"device\": %d, \"code\": %u}\n", ordinal, checksum);
  for (int i = 0; i < refusal_count; i++)
    if (!refusals[i].checksum || refusals[i].checksum == checksum) return refusals[i].error;
  *loaded = malloc(sizeof **loaded);
  **loaded = (module){checksum, owner};
  return 0;
}

static int get_function(function **found, const module *from, const char *name) {
  *found = calloc(1, sizeof **found);
  (*found)->module = from;
  snprintf((*found)->name, sizeof(*found)->name, "%s", name);
  return 0;
}

static int clear(void *pointer, size_t bytes, void *stream) {
  memset(pointer, 0, bytes);
  record("{\"event\": \"zero\", \"bytes\": %zu, \"stream\": %zu}\n", bytes, (size_t)stream);
  return 0;
}

static int launch(const function *launched, const unsigned *grid, const unsigned *block,
                  unsigned shared, void *stream, void **params, int ordinal) {
  if (standin_launch_error || standin_quiet) return standin_launch_error;
  char hex[2048] = "";
  for (int i = 0; standin_parameter_sizes[i]; i++)
    for (int byte = 0; byte < standin_parameter_sizes[i]; byte++)
      sprintf(hex + strlen(hex), "%02x", ((uint8_t *)params[i])[byte]);
  record(
      "{\"event\": \"launch\", \"device\": %d, \"code\": %u, \"function\": \"%s\", "
      "\"grid\": [%u, %u, %u], \"block\": [%u, %u, %u], \"shared\": %u, \"stream\": %zu, "
      "\"parameters\": \"%s\"}\n",
      ordinal, launched->module->checksum, launched->name, grid[0], grid[1], grid[2], block[0],
      block[1], block[2], shared, (size_t)stream, hex);
  return 0;
}

static int wait_for(void *stream, int ordinal) {
  record("{\"event\": \"wait\", \"device\": %d, \"stream\": %zu}\n", ordinal, (size_t)stream);
  return 0;
}

/* A stream's handle tells its owner. */
static int is_default(void *stream) { return (uintptr_t)stream <= WB_PER_THREAD_STREAM; }
static int owner_of(void *stream) { return (int)((uintptr_t)stream - 0x1000); }

/* For a program that cannot call the functions above: STANDIN_DEVICES="gfx942 64 gfx1100 32". */
static void add_listed_devices(const char *prefix) {
  const char *list = getenv("STANDIN_DEVICES");
  char architecture[64];
  for (int warp_size, length;
       list && sscanf(list, "%63s %d%n", architecture, &warp_size, &length) == 2; list += length) {
    if (!strncmp(architecture, prefix, strlen(prefix)))
      standin_add_device(architecture, warp_size, 65536);
    standin_quiet = 1;
  }
}
