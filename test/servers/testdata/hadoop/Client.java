import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.protocol.HdfsConstants.DatanodeReportType;
import org.apache.hadoop.hdfs.tools.DFSHAAdmin;
import org.apache.hadoop.util.ToolRunner;

/**
 * Hadoop's own tools in one JVM. Each line of input is a command with tabs between its words.
 * Each answer is a line with the exit status and a size, then so many bytes of output.
 */
public class Client {
  private static final Configuration conf = new HdfsConfiguration();

  public static void main(String[] args) throws IOException {
    PrintStream answers = System.out;
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = commands.readLine()) != null; ) {
      ByteArrayOutputStream output = new ByteArrayOutputStream();
      PrintStream captured = new PrintStream(output, true, StandardCharsets.UTF_8);
      System.setOut(captured);
      System.setErr(captured);
      String[] words = line.split("\t");
      int status = 1;
      try {
        status = run(words[0], Arrays.copyOfRange(words, 1, words.length));
      } catch (Exception e) {
        captured.println(e);
      }
      answers.println(status + " " + output.size());
      output.writeTo(answers);
      answers.flush();
    }
  }

  private static int run(String tool, String[] args) throws Exception {
    DistributedFileSystem files = (DistributedFileSystem) FileSystem.get(conf);
    switch (tool) {
      case "dfs":
        return ToolRunner.run(conf, new FsShell(), args);
      case "haadmin":
        return ToolRunner.run(conf, new DFSHAAdmin(), args);
      case "nodes":
        System.out.print(files.isInSafeMode() ? 0 : files.getDataNodeStats(DatanodeReportType.LIVE).length);
        return 0;
      case "hold": // opens a file for appending, until this client ends or loses the lease
        held = files.append(new Path(args[0]));
        return 0;
      case "release":
        held.close();
        return 0;
      case "recover":
        files.recoverLease(new Path(args[0]));
        return 0;
      case "list":
        list(files, new Path(args[0]));
        return 0;
      default:
        throw new IllegalArgumentException(tool);
    }
  }

  private static AutoCloseable held;

  private static void list(DistributedFileSystem files, Path dir) throws IOException {
    for (FileStatus s : files.listStatus(dir)) {
      if (s.isDirectory()) {
        list(files, s.getPath());
      } else {
        System.out.println(String.join("\t", s.getPath().toUri().getPath(), s.getOwner(), files.isFileClosed(s.getPath()) ? "closed" : "open"));
      }
    }
  }
}
