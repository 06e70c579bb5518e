#include "validate/record/cupti_library.h"

#include "config.h"
#include "model/base/paths.h"
#include "model/base/units.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#ifndef CUPTI_LIBDIR
#define CUPTI_LIBDIR ""
#endif

static const struct {
    const char *name;
    int least_driver;
} versions[] = {{"libcupti.so.13", 13000}, {"libcupti.so.12", 12000}, {"libcupti.so.11.8", 11000}};

static int driver_version(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int version = 0;
    return get_version && get_version(&version) == 0 ? version : INT32_MAX;
}

/* An empty folder is the system's. */
static void *open_in(const char *folder, size_t length, int flags, int driver) {
    void *library = NULL;
    for (size_t i = 0; !library && i < CV_LENGTH(versions); i++) {
        if (versions[i].least_driver > driver)
            continue;
        cv_path path;
        snprintf(path.text, sizeof path.text, "%.*s%s%s", (int)length, folder, length ? "/" : "",
                 versions[i].name);
        library = dlopen(path.text, RTLD_NOW | flags);
    }
    return library;
}

void *cv_cupti_open(cv_error *error) {
    const int driver = driver_version();
    void *library = open_in("", 0, RTLD_NOLOAD, INT32_MAX);
    Dl_info self;
    if (!library && dladdr(versions, &self)) {
        const cv_path folder =
            cv_binary_path(strchr(self.dli_fname, '/') ? self.dli_fname : "/proc/self/exe", ".");
        library = open_in(folder.text, strlen(folder.text), 0, driver);
    }
    for (const char *list = getenv("CEVAL_CUPTI_PATH"); !library && list && *list;) {
        const size_t length = strcspn(list, ":");
        library = open_in(list, length, 0, driver);
        list += length + (list[length] == ':');
    }
    if (!library && !(library = open_in("", 0, 0, driver)) &&
        !(library = open_in(CUPTI_LIBDIR, strlen(CUPTI_LIBDIR), 0, driver)) &&
        !(library = dlopen(CUPTI_LIBDIR "/libcupti.so", RTLD_NOW)))
        (void)cv_fail(error, CV_MACHINE_FAILED,
                      "cannot find a CUPTI (libcupti.so.12 or .13) that this driver can run; "
                      "name its folder in CEVAL_CUPTI_PATH");
    return library;
}

void cv_cupti_load_metrics(void *cupti) {
    Dl_info found;
    if (dladdr(dlsym(cupti, "cuptiSubscribe"), &found))
        dlopen(cv_binary_path(found.dli_fname, "libnvperf_host.so").text, RTLD_LAZY);
}
