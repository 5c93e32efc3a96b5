/* A block's threads as fibres. Each gets its stack from makecontext once; after that they switch
 * with _longjmp, which unlike swapcontext makes no system call. */
#include <sanitizer/asan_interface.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "emulator.h"

/* Present only under AddressSanitizer. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

enum {
    STACK_BYTES = (128 << 10) + 320, /* askew, so that the stacks' tops spread over the cache */
    MOST_COPIES = 64,
    FENCE_BYTES = 4096, /* checked for writes past a block's shared memory */
};

typedef enum wait_kind { FINISHED, AT_BLOCK_BARRIER, AT_WARP_BARRIER } wait_kind;

typedef struct copy {
    void *to;
    const void *from;
    size_t bytes, group;
} copy;

typedef struct fibre {
    jmp_buf resume;
    const void *stack;
    size_t stack_bytes;
    wait_kind wait;
    int site;
    uint64_t offered[2]; /* to other lanes, in turn */
    size_t exchanges, groups, copies_started, copies_done;
    copy copies[MOST_COPIES];
} fibre;

dim3 threadIdx, blockIdx, blockDim, gridDim;
_Alignas(128) char shared_memory[MOST_SHARED_BYTES + FENCE_BYTES];

static fibre fibres[MOST_THREADS], scheduler;
static const emulated_launch *running;
static bool any_vote, last_vote;

static fibre *self(void)
{
    return &fibres[threadIdx.x];
}

static void announce_switch(void **saved, const fibre *to)
{
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(saved, to->stack, to->stack_bytes);
}

static void complete_switch(void *saved, const fibre *arrived)
{
    const bool left_scheduler = arrived != &scheduler;
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(saved, left_scheduler ? &scheduler.stack : NULL,
                                        left_scheduler ? &scheduler.stack_bytes : NULL);
}

/* To where `to` last left off, or to its `start`. */
static void switch_fibres(fibre *from, fibre *to, const ucontext_t *start)
{
    void *saved = NULL;
    if (!_setjmp(from->resume)) {
        announce_switch(&saved, to);
        if (start)
            setcontext(start);
        _longjmp(to->resume, 1);
    }
    complete_switch(saved, from);
}

static void wait_at(wait_kind wait, int site)
{
    self()->wait = wait;
    self()->site = site;
    switch_fibres(self(), &scheduler, NULL);
}

static void run_kernels(void)
{
    complete_switch(NULL, self());
    for (;;) {
        running->call(running->kernel, running->argument);
        if (self()->copies_done != self()->copies_started)
            emulator_stop("a thread ended with copies under way");
        self()->exchanges = 0;
        wait_at(FINISHED, 0);
    }
}

static void resume(unsigned thread)
{
    static _Alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
    static ucontext_t start;
    threadIdx.x = thread;
    const bool is_new = !self()->stack;
    if (is_new) {
        getcontext(&start);
        self()->stack = start.uc_stack.ss_sp = stacks[thread];
        self()->stack_bytes = start.uc_stack.ss_size = STACK_BYTES;
        makecontext(&start, run_kernels, 0);
    }
    switch_fibres(&scheduler, self(), is_new ? &start : NULL);
}

static void check_together(const fibre *a, const fibre *b)
{
    if (a->wait != b->wait || a->site != b->site)
        emulator_stop("threads that must meet at one barrier went different ways");
}

/* Up to the block's next barrier. */
static void run_warp(unsigned first, bool reversed)
{
    do {
        for (unsigned i = 0; i < WARP_LANES; i++)
            resume(first + (reversed ? WARP_LANES - 1 - i : i));
        for (unsigned i = 1; i < WARP_LANES; i++)
            check_together(&fibres[first], &fibres[first + i]);
    } while (fibres[first].wait == AT_WARP_BARRIER);
}

static void run_block(bool reversed)
{
    do {
        any_vote = false;
        for (unsigned i = 0; i < blockDim.x; i += WARP_LANES)
            run_warp(reversed ? blockDim.x - WARP_LANES - i : i, reversed);
        for (unsigned i = 0; i < blockDim.x; i += WARP_LANES)
            check_together(&fibres[0], &fibres[i]);
        last_vote = any_vote;
    } while (fibres[0].wait != FINISHED);
}

void emulator_run(const emulated_launch *launch)
{
    const char *setting = getenv("SEQWAVE_TEST_REVERSED");
    const bool reversed = setting && strcmp(setting, "1") == 0;
    const size_t bytes = launch->config.dynamicSmemBytes;
    char *fence = shared_memory + bytes;
    running = launch;
    gridDim = launch->config.gridDim;
    blockDim = launch->config.blockDim;

    /* A fault must end the program: cmocka's handler would jump out of the fibre and the lock. */
    sigset_t faults, others;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    sigaddset(&faults, SIGILL);
    sigaddset(&faults, SIGFPE);
    pthread_sigmask(SIG_BLOCK, &faults, &others);

    memset(fence, UNWRITTEN, FENCE_BYTES);
    ASAN_POISON_MEMORY_REGION(fence, sizeof shared_memory - bytes);
    for (unsigned i = 0; i < gridDim.x; i++) {
        blockIdx.x = reversed ? gridDim.x - 1 - i : i;
        memset(shared_memory, UNWRITTEN, bytes);
        run_block(blockIdx.x % 2 != reversed);
    }
    ASAN_UNPOISON_MEMORY_REGION(fence, sizeof shared_memory - bytes);
    pthread_sigmask(SIG_SETMASK, &others, NULL);
    for (int i = 0; i < FENCE_BYTES; i++)
        if ((unsigned char)fence[i] != UNWRITTEN)
            emulator_stop("a kernel wrote past its shared memory");
}

bool emulator_sync_block(int site, bool vote)
{
    any_vote |= vote;
    wait_at(AT_BLOCK_BARRIER, site);
    return last_vote;
}

void emulator_sync_warp(int site)
{
    wait_at(AT_WARP_BARRIER, site);
}

uint64_t emulator_exchange(uint64_t value, unsigned with_thread)
{
    const size_t turn = self()->exchanges++ % 2;
    self()->offered[turn] = value;
    emulator_sync_warp(0);
    return fibres[with_thread].offered[turn];
}

void emulator_start_copy(void *to, const void *from, size_t bytes)
{
    fibre *f = self();
    if ((bytes != 4 && bytes != 8 && bytes != 16) || ((uintptr_t)to | (uintptr_t)from) % bytes)
        emulator_stop("an asynchronous copy must be of 4, 8 or 16 bytes, and aligned to them");
    if ((uintptr_t)to - (uintptr_t)shared_memory + bytes > running->config.dynamicSmemBytes)
        emulator_stop("an asynchronous copy must go to shared memory");
    if (f->copies_started - f->copies_done == MOST_COPIES)
        emulator_stop("a thread has more copies under way than are emulated");
    f->copies[f->copies_started++ % MOST_COPIES] = (copy){to, from, bytes, f->groups};
    memset(to, UNWRITTEN, bytes);
}

void emulator_commit_copies(void)
{
    self()->groups++;
}

void emulator_await_copies(size_t groups_left)
{
    for (fibre *f = self(); f->copies_done < f->copies_started; f->copies_done++) {
        const copy *c = &f->copies[f->copies_done % MOST_COPIES];
        if (c->group + groups_left >= f->groups)
            return;
        memcpy(c->to, c->from, c->bytes);
    }
}
