import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.HexFormat;
import java.util.Properties;
import java.util.Scanner;

/** Reads one properties file a line, and prints its keys and values on one line. All text is in hexadecimal. */
class Load {
  public static void main(String[] args) throws IOException {
    HexFormat hex = HexFormat.of();
    StringBuilder out = new StringBuilder();
    for (Scanner in = new Scanner(System.in); in.hasNextLine(); out.append('\n')) {
      Properties properties = new Properties();
      properties.load(new ByteArrayInputStream(hex.parseHex(in.nextLine())));
      for (String key : properties.stringPropertyNames()) {
        out.append(hex.formatHex(key.getBytes(UTF_8))).append('=');
        out.append(hex.formatHex(properties.getProperty(key).getBytes(UTF_8))).append(' ');
      }
    }
    System.out.print(out);
  }
}
