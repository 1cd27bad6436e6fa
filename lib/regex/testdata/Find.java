import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.Scanner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Reads a pattern and a text a line, in hexadecimal. Prints "refused", or the byte offsets of the first match's groups. */
class Find {
  static String decode(String hex) {
    return new String(HexFormat.of().parseHex(hex), UTF_8);
  }

  static int bytes(String text, int end) {
    return end < 0 ? -1 : text.substring(0, end).getBytes(UTF_8).length;
  }

  public static void main(String[] args) {
    StringBuilder out = new StringBuilder();
    for (Scanner in = new Scanner(System.in); in.hasNextLine(); out.append('\n')) {
      String[] words = in.nextLine().split(" ", -1);
      String text = decode(words[1]);
      try {
        Matcher m = Pattern.compile(decode(words[0])).matcher(text);
        for (int i = 0, last = m.find() ? m.groupCount() : -1; i <= last; i++) {
          out.append(i > 0 ? " " : "").append(bytes(text, m.start(i))).append(' ').append(bytes(text, m.end(i)));
        }
      } catch (PatternSyntaxException e) {
        out.append("refused");
      }
    }
    System.out.print(out);
  }
}
