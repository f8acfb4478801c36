/* Stands in for libcuda, NVML and HIP. gpu_stand_in.py describes the machine and its faults. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, SLICE = 4, DEVICES = 5 };
typedef unsigned long long u64;
typedef const int *Handle;
static const int devices[DEVICES] = {0, 1, 2, 3, SLICE};

static int listed(const char *variable, const char *call) {
    const char *calls = getenv(variable);
    return calls && strstr(calls, call);
}

static int fault(const char *call) {
    const char *trigger = getenv("STAND_IN_ONCE_EXISTS");
    if (trigger && access(trigger, F_OK)) return 0;
    while (listed("STAND_IN_HANGS", call)) pause();
    if (listed("STAND_IN_CRASHES", call)) raise(SIGSEGV);
    return listed("STAND_IN_LACKS", call);
}

#define CALL(name, parameters, ...) \
    int name parameters { if (fault(#name)) return NOT_SUPPORTED; __VA_ARGS__; return OK; }
/* As in NVML, a slice's handle answers little. */
#define CARD(name, parameters, ...) \
    CALL(name, parameters, if (*h == SLICE) return INVALID; __VA_ARGS__)

static int visible(int *device, int ordinal) {
    const char *order = getenv("STAND_IN_ORDER");
    if (ordinal < 0 || ordinal >= (int)strlen(order)) return INVALID;
    *device = order[ordinal] - '0';
    return OK;
}

static void uuid_of(int device, char *text) {
    sprintf(text, "%s-a%d000000-0000-0000-0000-000000000000", device == SLICE ? "MIG" : "GPU", device);
}

static int by_uuid(const char *uuid, Handle *h) {
    char text[64];
    for (*h = devices; *h < devices + DEVICES; ++*h) {
        uuid_of(**h, text);
        if (!strcmp(text, uuid)) return OK;
    }
    return NOT_FOUND;
}

static double watts(Handle h) { return 100 * (*h + 1); }
static u64 total(Handle h) { return (*h == SLICE ? 10ULL : 80ULL) << 30; }
static u64 used(Handle h) { return (*h + 1ULL) << 30; }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

CALL(cuInit, (unsigned flags), )
CALL(cuDeviceGet, (int *device, int ordinal), return visible(device, ordinal))
CALL(cuDeviceGetUuid_v2, (char *uuid, int device), memset(uuid, 0, 16); uuid[0] = 0xa0 + device)

CALL(nvmlInitWithFlags, (unsigned flags), )
CALL(nvmlSystemGetDriverVersion, (char *text, unsigned size), strcpy(text, "595.80"))
CALL(nvmlSystemGetCudaDriverVersion, (int *out), *out = 12080)
CALL(nvmlDeviceGetHandleByUUID, (const char *uuid, Handle *h), return by_uuid(uuid, h))
CALL(nvmlDeviceGetUUID, (Handle h, char *text, unsigned size), uuid_of(*h, text))
CALL(nvmlDeviceGetName, (Handle h, char *text, unsigned size),
     strcpy(text, *h == SLICE ? "Made-up MIG 1g.10gb" : "Made-up"))
CALL(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, (Handle h, Handle *card), *card = devices + 3)
CALL(nvmlDeviceGetMemoryInfo_v2, (Handle h, u64 *out), out[1] = total(h); out[4] = used(h))
CARD(nvmlDeviceGetMigMode, (Handle h, unsigned *mode, unsigned *next), *mode = *next = *h == 3)
CARD(nvmlDeviceGetPciInfo_v3, (Handle h, char *out), sprintf(out + 36, "0000ABCD:%dB:00.0", *h))
CARD(nvmlDeviceGetSerial, (Handle h, char *text, unsigned size), sprintf(text, "165000000000%d", *h))
CARD(nvmlDeviceGetEnforcedPowerLimit, (Handle h, unsigned *out), *out = 450000)
CARD(nvmlDeviceGetMaxPcieLinkGeneration, (Handle h, unsigned *out), *out = 5)
CARD(nvmlDeviceGetGpuMaxPcieLinkGeneration, (Handle h, unsigned *out), *out = 6)
CARD(nvmlDeviceGetMaxPcieLinkWidth, (Handle h, unsigned *out), *out = 16)
CARD(nvmlDeviceGetCurrPcieLinkGeneration, (Handle h, unsigned *out), *out = 4)
CARD(nvmlDeviceGetCurrPcieLinkWidth, (Handle h, unsigned *out), *out = 8)
CARD(nvmlDeviceGetP2PStatus, (Handle h, Handle peer, int index, unsigned *out),
     *out = index == 2 && *h + *peer == 1 ? 0 : 5)
CARD(nvmlDeviceGetTopologyCommonAncestor, (Handle h, Handle peer, unsigned *out), *out = 50)
CARD(nvmlDeviceGetTotalEnergyConsumption, (Handle h, u64 *out), *out = 1000 * watts(h) * now())
CARD(nvmlDeviceGetPowerUsage, (Handle h, unsigned *out), *out = 500 * watts(h))
CARD(nvmlDeviceGetUtilizationRates, (Handle h, unsigned *out), out[0] = 90 - *h; out[1] = 7)
CARD(nvmlDeviceGetClockInfo, (Handle h, int type, unsigned *out), *out = 500 + 1000 * type)
CARD(nvmlDeviceGetTemperature, (Handle h, int sensor, unsigned *out), *out = 60 + *h)
CARD(nvmlDeviceGetCurrentClocksThrottleReasons, (Handle h, u64 *out), *out = *h == 2 ? 0x25 : 0x1)

/* Card 2 is failing: its counts grow with each reading. Cards 0 and 1 have two links each. */
static u64 errors(Handle h, int counter, u64 each_time) {
    static u64 readings[8];
    return *h == 2 ? each_time * ++readings[counter] : 0;
}

struct field { unsigned id, scope; long long time, latency; int type, status; u64 value; };

static void link_field(Handle h, struct field *field) {
    field->type = 3;
    field->status = field->id >= 161 && field->id <= 163 ? OK : NOT_SUPPORTED;
    field->value = 100 * (field->id - 160) + field->scope;
}

CARD(nvmlDeviceGetTotalEccErrors, (Handle h, int uncorrected, int lifetime, u64 *out),
     *out = lifetime ? 999 : errors(h, uncorrected, uncorrected ? 1 : 7))
CARD(nvmlDeviceGetRemappedRows,
     (Handle h, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed),
     *corrected = 3; *uncorrected = errors(h, 2, 2); *pending = *h == 2; *failed = 0)
CARD(nvmlDeviceGetPcieReplayCounter, (Handle h, unsigned *out), *out = errors(h, 3, 500))
CARD(nvmlDeviceGetNvLinkState, (Handle h, unsigned link, unsigned *up),
     if (*h > 1) return NOT_SUPPORTED; if (link > 2) return INVALID; *up = link < 2)
CARD(nvmlDeviceGetNvLinkErrorCounter, (Handle h, unsigned link, int counter, u64 *out),
     *out = 10 * counter + link)
CARD(nvmlDeviceGetFieldValues, (Handle h, int count, struct field *fields),
     while (count--) link_field(h, fields + count))

CALL(hipInit, (unsigned flags), )
CALL(hipDeviceGet, (int *device, int ordinal), return visible(device, ordinal))
CALL(hipDeviceGetName, (char *text, int size, int device), strcpy(text, "Made-up Instinct"))
CALL(hipDeviceTotalMem, (size_t *out, int device), *out = 32ULL << 30)
CALL(hipDeviceGetPCIBusId, (char *text, int size, int ordinal),
     int device; if (visible(&device, ordinal)) return INVALID;
     sprintf(text, "abcd:%db:00.0", device))

CALL(cudaRuntimeGetVersion, (int *out), *out = 12090)
CALL(cudnnGetProperty, (int part, int *out), *out = 9 + part)
CALL(cublasGetProperty, (int part, int *out), *out = 12 - part)
CALL(ncclGetVersion, (int *out), *out = 22705)
