import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Something for javac to compile, with generic types and lambdas to infer. */
public class Shelves {
    static class Book {
        final String author;
        final int pages;

        Book(String author, int pages) {
            this.author = author;
            this.pages = pages;
        }
    }

    static Map<String, Integer> pagesByAuthor(List<Book> books) {
        return books.stream().collect(Collectors.groupingBy(
                book -> book.author, TreeMap::new, Collectors.summingInt(book -> book.pages)));
    }

    public static void main(String[] arguments) {
        pagesByAuthor(List.of(new Book("Austen", 432), new Book("Eliot", 880)))
                .forEach((author, pages) -> System.out.println(author + ": " + pages));
    }
}
