# Reads a tag, a record and then expressions, one a line, and prints the result of each on a line.
%w[base64 cgi date digest erb ipaddr json openssl securerandom time uri zlib].each { require _1 }
$VERBOSE = nil

def evaluate(__source, tag, record)
  time = Time.at(1594336205, 12345678, :nsec)
  hostname = "box"
  tag_parts = tag.split(".")
  tag_prefix = tag_parts.each_index.map { tag_parts[.._1].join(".") }
  tag_suffix = tag_parts.each_index.map { tag_parts[_1..].join(".") }
  eval(__source)
end

tag, record, *expressions = $stdin.readlines(chomp: true)
expressions.each do |source|
  puts evaluate(source, tag.dup, JSON.parse(record)).inspect
rescue StandardError, SyntaxError, NoMemoryError => e
  puts "raises #{e.class}"
end
