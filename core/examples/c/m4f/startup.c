/* What a vendor's start-up file does. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)

extern char stack_top[], data_start[], data_end[], data_image[], bss_start[], end[];
void initialise_monitor_handles(void);
int main(void);

void reset(void) {
    COPROCESSOR_ACCESS |= 0xFu << 20; /* turns the FPU on */
    __asm__ volatile("dsb\n isb" ::: "memory");
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(end - bss_start));
    initialise_monitor_handles();
    exit(main());
}

static void fault(void) { _Exit(EXIT_FAILURE); }

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
