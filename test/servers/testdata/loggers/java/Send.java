import java.util.Arrays;
import java.util.Map;
import org.fluentd.logger.FluentLogger;

/** Sends numbered events with fluent-logger-java, which knows only whole seconds. Usage: Send.java PORT COUNT */
public class Send {
    public static void main(String[] args) {
        FluentLogger logger = FluentLogger.getLogger("app", "127.0.0.1", Integer.parseInt(args[0]));
        for (int n = 0; n < Integer.parseInt(args[1]); n++) {
            if (!logger.log("java", Map.of("n", n, "text", "h\u00e9llo", "list", Arrays.asList(1.5, null)), 1700000000)) {
                System.exit(1);
            }
        }
        logger.close();
    }
}
