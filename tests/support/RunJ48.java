import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.StringJoiner;
import weka.classifiers.trees.J48;
import weka.classifiers.trees.j48.C45Split;
import weka.classifiers.trees.j48.ClassifierSplitModel;
import weka.classifiers.trees.j48.ClassifierTree;
import weka.core.Instances;
import weka.core.Utils;

/**
 * Reads lines of "training file, tab, test file, tab, options" and prints a line of JSON for each.
 * Weka's own command line rounds thresholds and probabilities, so this reads J48's fields.
 */
public class RunJ48 {
    public static void main(String[] arguments) throws Exception {
        BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in));
        for (String job = jobs.readLine(); job != null; job = jobs.readLine()) {
            String[] parts = job.split("\t", -1);
            Instances training = read(parts[0]), test = read(parts[1]);
            J48 model = new J48();
            model.setOptions(Utils.splitOptions(parts[2]));
            long start = System.nanoTime();
            model.buildClassifier(training);
            double seconds = (System.nanoTime() - start) / 1e9;
            StringJoiner answers = new StringJoiner(",", "[", "]");
            for (int row = 0; row < test.numInstances(); row++) {
                answers.add(Arrays.toString(model.distributionForInstance(test.instance(row))));
            }
            String tree = json(field(J48.class, model, "m_root"));
            System.out.println("[" + tree + "," + answers + "," + seconds + "]");
        }
    }

    static Instances read(String path) throws Exception {
        Instances table = new Instances(new BufferedReader(new FileReader(path)));
        table.setClassIndex(table.numAttributes() - 1);
        return table;
    }

    /** A leaf is [class weights], any other node [class weights, column, threshold, children]. */
    static String json(Object node) throws Exception {
        var model = (ClassifierSplitModel) field(ClassifierTree.class, node, "m_localModel");
        double[] weights = new double[model.distribution().numClasses()];
        Arrays.setAll(weights, model.distribution()::perClass);
        if ((Boolean) field(ClassifierTree.class, node, "m_isLeaf")) {
            return "[" + Arrays.toString(weights) + "]";
        }
        StringJoiner children = new StringJoiner(",", "[", "]");
        for (Object child : (Object[]) field(ClassifierTree.class, node, "m_sons")) {
            children.add(json(child));
        }
        return "[" + Arrays.toString(weights) + "," + ((C45Split) model).attIndex() + ","
            + field(C45Split.class, model, "m_splitPoint") + "," + children + "]";
    }

    static Object field(Class<?> type, Object owner, String name) throws Exception {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
