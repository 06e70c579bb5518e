/* Names a launch so that another run of the program gives it the same name: by its kernel, its
 * shape, and how many such launches came before. A warm-up whose length varies then shifts only
 * the kernels that it launches. */
#include "model/base/hash.h"
#include "model/base/units.h"
#include "model/trace/repeats.h"
#include "validate/record/recorder.h"

#include <pthread.h>
#include <stdlib.h>

/* What a reader that keeps JSON's numbers as doubles leaves whole. */
enum { NAME_BITS = 53 };

typedef struct {
    UT_hash_handle hh;
    uint64_t key, launches;
} likeness;

static struct {
    pthread_mutex_t lock;
    likeness *seen;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* From 1; 0 without memory. */
static uint64_t count_launch(uint64_t key) {
    likeness *like;
    pthread_mutex_lock(&state.lock);
    HASH_FIND(hh, state.seen, &key, sizeof key, like);
    if (!like && (like = calloc(1, sizeof *like))) {
        like->key = key;
        HASH_ADD(hh, state.seen, key, sizeof key, like);
        if (!cv_hash_added(like)) {
            free(like);
            like = NULL;
        }
    }
    const uint64_t number = like ? ++like->launches : 0;
    pthread_mutex_unlock(&state.lock);
    return number;
}

uint64_t cv_name_launch(const char *kernel, const unsigned shape[CV_SHAPE_NUMBERS]) {
    if (!kernel || !cv_is_in_chosen_range())
        return 0;
    uint64_t key = cv_hash_bytes(kernel, strlen(kernel));
    for (size_t i = 0; i < CV_SHAPE_NUMBERS; i++)
        key = cv_token_with(key, shape[i]);
    const uint64_t number = count_launch(key);
    return number ? cv_token_with(key, number) >> (64 - NAME_BITS) : 0;
}
