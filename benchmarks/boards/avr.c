/* Gives the runner an ATmega328P's serial port, and ends simavr when it returns. */

#include <avr/interrupt.h>
#include <avr/sleep.h>

void put(char c)
{
    UCSR0B = _BV(TXEN0);
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = c;
}

void exit(int status)
{
    (void)status;
    cli();
    for (;;) {
        sleep_mode();
    }
}
