// A loop that is hot enough to be compiled, and a value that differs between runs.
public class Hot {
    public static void main(String[] arguments) {
        int total = 0;
        for (int i = 0; i < 3000000; i++) total = (total + i) % 1000003;
        System.out.println(total);
        System.out.println(System.nanoTime());
    }
}
