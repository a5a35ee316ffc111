#include "monitor/modes/deputy.h"

#include "base/signal_set.h"
#include "monitor/modes/companion.h"
#include "monitor/modes/job.h"
#include "target/proc/proc_process.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

static void relay_terminal_signals(int signals, pid_t launcher)
{
    pid_t job = launcher == 1 ? launcher : -launcher; /* to kill, group 1 means every process */
    struct signalfd_siginfo received;
    while (read(signals, &received, sizeof received) == sizeof received) {
        int number = (int)received.ssi_signo;
        /* The launcher may yet give the terminal to the process that wants it. */
        if (received.ssi_code == SI_KERNEL)
            kill(job_signal_wants_terminal(number) ? launcher : job, number);
    }
}

G_NORETURN static void deputise(pid_t program, pid_t witness, pid_t launcher, pid_t home)
{
    sigset_t relayed =
        signal_set((const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTTIN, SIGTTOU, SIGWINCH, 0});
    /* A launcher stops by itself. Alone in its job, it may have been continued before ours comes.
     */
    if (job_feeds_pipeline())
        sigaddset(&relayed, SIGTSTP);
    int signals = signalfd(-1, &relayed, SFD_NONBLOCK);
    struct pollfd polled[] = {{STDIN_FILENO, .events = POLLIN}, {signals, .events = POLLIN}};
    struct stop_relay relay = {.target = -program};
    while (!polled[0].revents) {
        relay_terminal_signals(signals, launcher);
        bool stopped = proc_process_is_stopped(witness);
        if (stopped != relay.has_stopped_it)
            setpgid(0, stopped ? 0 : home); /* or it would stop itself */
        stop_relay_set(&relay, stopped);
        poll(polled, G_N_ELEMENTS(polled), COMPANION_POLL_MS);
    }
    if (read(STDIN_FILENO, &(char){0}, 1) == 0)
        kill(-program, SIGKILL);
    _exit(EXIT_SUCCESS);
}

pid_t deputy_start(pid_t program, pid_t witness, int lifeline)
{
    pid_t launcher = getpid(), home = job_shares_terminal(program) ? program : 0;
    pid_t deputy = _Fork();
    if (deputy == 0) {
        companion_begin(lifeline, lifeline);
        deputise(program, witness, launcher, home);
    }
    if (deputy > 0)
        setpgid(deputy, home);
    return deputy;
}
