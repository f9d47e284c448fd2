/* fs/tty/modes.c - a terminal's modes and size, in the three layouts that ioctl_tty(2) knows. */
#include <signal.h>
#include <string.h>
#include <sys/ttydefaults.h>

#include "fs/tty/pty.h"

/* Linux's values, which some C libraries lack or define otherwise. */
enum {
	SPEED_MASK = 0010017,
	SPEED_OTHER = 0010000,
	SPEED_38400 = 0000017,
	INPUT_SPEED_SHIFT = 16,
};
#define GET_TERMIOS2	   _IOR('T', 0x2A, struct tty_modes)
#define SET_TERMIOS2	   _IOW('T', 0x2B, struct tty_modes)
#define SET_TERMIOS2_WAIT  _IOW('T', 0x2C, struct tty_modes)
#define SET_TERMIOS2_FLUSH _IOW('T', 0x2D, struct tty_modes)
#define TERMIOS_BYTES	   offsetof(struct tty_modes, input_speed)

_Static_assert(TERMIOS_BYTES == 36 && sizeof(struct tty_modes) == 44, "Linux's layouts");

/* Linux's struct termio. */
struct short_modes {
	uint16_t input, output, control, local;
	uint8_t discipline;
	uint8_t chars[8];
	uint8_t padding;
};

const struct tty_modes tty_default_modes = {
	.input = ICRNL | IXON,
	.output = OPOST | ONLCR,
	.control = SPEED_38400 | CS8 | CREAD,
	.local = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
	.chars = { [VINTR] = CINTR,
		   [VQUIT] = CQUIT,
		   [VERASE] = CERASE,
		   [VKILL] = CKILL,
		   [VEOF] = CEOF,
		   [VMIN] = 1,
		   [VSTART] = CSTART,
		   [VSTOP] = CSTOP,
		   [VSUSP] = CSUSP,
		   [VREPRINT] = CREPRINT,
		   [VDISCARD] = CDISCARD,
		   [VWERASE] = CWERASE,
		   [VLNEXT] = CLNEXT },
	.input_speed = 38400,
	.output_speed = 38400,
};

static uint32_t decode_speed(uint32_t code, uint32_t other)
{
	static const uint32_t slow[] = { 0,   50,   75,	  110,	134,  150,  200,   300,
					 600, 1200, 1800, 2400, 4800, 9600, 19200, 38400 };
	static const uint32_t fast[] = { 57600,	  115200,  230400,  460800,  500000,
					 576000,  921600,  1000000, 1152000, 1500000,
					 2000000, 2500000, 3000000, 3500000, 4000000 };

	if (code == SPEED_OTHER)
		return other;
	return code & SPEED_OTHER ? fast[code - SPEED_OTHER - 1] : slow[code];
}

static bool has_usual_flow_control(const struct tty_modes *modes)
{
	return (modes->input & IXON) && modes->chars[VSTOP] == CSTOP &&
	       modes->chars[VSTART] == CSTART;
}

static void report_modes(struct tty *tty, const struct tty_modes *old)
{
	bool flow = has_usual_flow_control(&tty->modes);

	if (flow != has_usual_flow_control(old))
		tty_report(tty, flow ? TIOCPKT_DOSTOP : TIOCPKT_NOSTOP,
			   TIOCPKT_DOSTOP | TIOCPKT_NOSTOP);
	if ((old->local | tty->modes.local) & EXTPROC)
		tty_report(tty, TIOCPKT_IOCTL, 0);
}

void tty_set_modes(struct tty *tty, struct tty_modes modes)
{
	struct tty_modes old = tty->modes;
	uint32_t input_code = modes.control >> INPUT_SPEED_SHIFT & SPEED_MASK;

	modes.control = (modes.control & ~(CSIZE | PARENB)) | CS8 | CREAD;
	modes.output_speed = decode_speed(modes.control & SPEED_MASK, modes.output_speed);
	modes.input_speed =
		input_code ? decode_speed(input_code, modes.input_speed) : modes.output_speed;
	tty->modes = modes;
	report_modes(tty, &old);
	if (!memcmp(&old, &modes, sizeof(old)))
		return;

	tty_note_wanted(tty);
	if (tty->changed)
		tty->changed(tty);
	if ((old.local ^ modes.local) & (ICANON | EXTPROC))
		tty_reframe_input(tty);
	if (old.input & ~modes.input & IXON)
		tty_start_output(tty);
	tty_process_input(tty);
	wake_up(&tty->slave_waiters, POLLIN | POLLRDNORM);
}

void tty_resize(struct tty *tty, struct winsize size)
{
	if (!memcmp(&tty->size, &size, sizeof(size)))
		return;
	tty->size = size;
	tty_signal_foreground(tty, SIGWINCH);
}

static int get_short_modes(struct task *t, const struct tty_modes *modes, guest_addr address)
{
	struct short_modes copy = { .input = modes->input,
				    .output = modes->output,
				    .control = modes->control,
				    .local = modes->local,
				    .discipline = modes->discipline };

	memcpy(copy.chars, modes->chars, sizeof(copy.chars));
	return copy_to_guest(t, address, &copy, sizeof(copy));
}

static int merge_short_modes(struct task *t, struct tty_modes *modes, guest_addr address)
{
	struct short_modes copy;

	if (copy_from_guest(t, &copy, address, sizeof(copy)))
		return -EFAULT;
	modes->input = (modes->input & ~0xffffU) | copy.input;
	modes->output = (modes->output & ~0xffffU) | copy.output;
	modes->control = (modes->control & ~0xffffU) | copy.control;
	modes->local = (modes->local & ~0xffffU) | copy.local;
	modes->discipline = copy.discipline;
	memcpy(modes->chars, copy.chars, sizeof(copy.chars));
	return 0;
}

static struct tty_modes keep_locked(const struct tty *tty, struct tty_modes modes)
{
	const struct tty_modes *old = &tty->modes, *locked = &tty->locked_modes;

	modes.input ^= (modes.input ^ old->input) & locked->input;
	modes.output ^= (modes.output ^ old->output) & locked->output;
	modes.control ^= (modes.control ^ old->control) & locked->control;
	modes.local ^= (modes.local ^ old->local) & locked->local;
	for (size_t i = 0; i < sizeof(modes.chars); i++)
		modes.chars[i] = locked->chars[i] ? old->chars[i] : modes.chars[i];
	return modes;
}

static int lock_modes(struct task *t, struct tty *tty, guest_addr address)
{
	struct tty_modes locked = { 0 };

	if (!creds_capable(task_creds(t), CAP_SYS_ADMIN))
		return -EPERM;
	if (copy_from_guest(t, &locked, address, TERMIOS_BYTES))
		return -EFAULT;
	tty->locked_modes = locked;
	return 0;
}

/* A pty has no carrier, so CLOCAL is only kept. */
static int soft_carrier(struct task *t, struct tty *tty, guest_addr address, bool sets)
{
	int on = (tty->modes.control & CLOCAL) != 0;

	if (!sets)
		return copy_to_guest(t, address, &on, sizeof(on));
	if (copy_from_guest(t, &on, address, sizeof(on)))
		return -EFAULT;
	tty->modes.control = (tty->modes.control & ~CLOCAL) | (on ? CLOCAL : 0);
	return 0;
}

/* `size` tells the layout. Output needs no waiting for: written is sent, on a pty. */
static long set_from_guest(struct task *t, struct tty *tty, guest_addr address, size_t size,
			   bool flush)
{
	struct tty_modes modes = tty->modes;
	long err = tty_check_foreground(t, tty, SIGTTOU);

	if (err)
		return err;
	if (size == sizeof(struct short_modes))
		err = merge_short_modes(t, &modes, address);
	else
		err = copy_from_guest(t, &modes, address, size);
	if (err)
		return err;
	if (flush)
		tty_flush_input(tty);
	tty_set_modes(tty, keep_locked(tty, modes));
	return 0;
}

long tty_modes_ioctl(struct task *t, struct tty *tty, unsigned request, guest_addr address)
{
	switch (request) {
	case TCGETA:
		return get_short_modes(t, &tty->modes, address);
	case TCGETS:
		return copy_to_guest(t, address, &tty->modes, TERMIOS_BYTES);
	case GET_TERMIOS2:
		return copy_to_guest(t, address, &tty->modes, sizeof(tty->modes));
	case TCSETA:
	case TCSETAW:
	case TCSETAF:
		return set_from_guest(t, tty, address, sizeof(struct short_modes),
				      request == TCSETAF);
	case TCSETS:
	case TCSETSW:
	case TCSETSF:
		return set_from_guest(t, tty, address, TERMIOS_BYTES, request == TCSETSF);
	case SET_TERMIOS2:
	case SET_TERMIOS2_WAIT:
	case SET_TERMIOS2_FLUSH:
		return set_from_guest(t, tty, address, sizeof(tty->modes),
				      request == SET_TERMIOS2_FLUSH);
	case TIOCGLCKTRMIOS:
		return copy_to_guest(t, address, &tty->locked_modes, TERMIOS_BYTES);
	case TIOCSLCKTRMIOS:
		return lock_modes(t, tty, address);
	case TIOCGSOFTCAR:
	case TIOCSSOFTCAR:
		return soft_carrier(t, tty, address, request == TIOCSSOFTCAR);
	default:
		return -ENOTTY;
	}
}
