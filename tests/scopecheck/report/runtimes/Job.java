import java.util.concurrent.Semaphore;

/** Gives the JVM's finalizer thread one job, then exits. With an argument, that job never ends. */
class Job {
    static volatile Thread finalizer;
    static final Semaphore mayEnd = new Semaphore(0);

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
        finalizer = Thread.currentThread();
        mayEnd.acquireUninterruptibly();
    }

    public static void main(String[] args) throws Exception {
        mayEnd.release(args.length == 0 ? 1 : 0);
        new Job();
        while (finalizer == null || finalizer.getState() != Thread.State.WAITING) {
            System.gc();
        }
        new ProcessBuilder("true").start().waitFor();
        System.exit(0);
    }
}
