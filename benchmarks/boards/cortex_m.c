/* Starts the runner on a Cortex-M3, and talks to qemu by semihosting. */

extern unsigned long _stack, _data_load, _data, _data_end, _bss_end;
int main(void);

static void host(int operation, const void *argument)
{
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void put(char c)
{
    host(0x03, &c); /* SYS_WRITEC */
}

/* The compiler calls it to copy a struct, and there is no C library. */
void *memcpy(void *to, const void *from, __SIZE_TYPE__ size)
{
    while (size--) {
        ((volatile char *)to)[size] = ((const char *)from)[size];
    }
    return to;
}

void start(void)
{
    const unsigned long *from = &_data_load;
    for (volatile unsigned long *to = &_data; to < &_bss_end; to++) {
        *to = to < &_data_end ? *from++ : 0;
    }
    main();
    host(0x18, (const void *)0x20026); /* SYS_EXIT */
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void);
} vectors = {&_stack, start};
