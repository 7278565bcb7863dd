/* Takes the place of policy.c in the runner, and prints "@ ticks stack" for each decision.
 *
 * The rule is compiled apart, so the compiler cannot move any of its work out of the call.
 * A tick is a cycle of the AVR's timer 1. The Cortex-M's instructions are counted in qemu's trace,
 * between the two calls of mark.
 */

#include "policy.c"

enum { PAINTED = 300, PAINT = 0xA5 };

static void print(unsigned number, char end)
{
    if (number > 9) {
        print(number / 10, 0);
    }
    put((char)('0' + number % 10));
    if (end) {
        put(end);
    }
}

#ifdef __AVR__
#include <avr/io.h>
#define STACK ((volatile unsigned char *)SP + 1)
#define BEGIN() (TCCR1B = _BV(CS10), TCNT1 = 0)
#define END() TCNT1
#else
__attribute__((noipa)) static unsigned mark(void)
{
    return 0;
}
#define STACK ({ unsigned char *sp; __asm__ volatile("mov %0, sp" : "=r"(sp)); sp; })
#define BEGIN() mark()
#define END() mark()
#endif

__typeof__(shapline_act) rule_apart;

#define shapline_act(...)                                      \
    do {                                                       \
        volatile unsigned char *const top = STACK;             \
        unsigned depth, ticks;                                 \
        for (depth = 1; depth <= PAINTED; depth++) {           \
            *(top - depth) = PAINT;                            \
        }                                                      \
        BEGIN();                                               \
        rule_apart(__VA_ARGS__);                               \
        ticks = END();                                         \
        for (depth = PAINTED; *(top - depth) == PAINT;) {      \
            depth--;                                           \
        }                                                      \
        put('@');                                              \
        print(ticks, ' ');                                     \
        print(depth, '\n');                                    \
    } while (0)
