// Opens GraphML and GEXF files with Gephi's own importers, and writes what arrived to FILE.json. Gephi's renderer
// draws files named picture* to FILE.svg. -Dforceatlas2=STEPS first lays the graph out anew, from random places.
import com.google.gson.GsonBuilder;
import java.io.File;
import java.nio.file.*;
import java.util.*;
import org.gephi.graph.api.*;
import org.gephi.io.exporter.api.ExportController;
import org.gephi.io.exporter.preview.SVGExporter;
import org.gephi.io.importer.api.*;
import org.gephi.io.processor.plugin.DefaultProcessor;
import org.gephi.layout.plugin.forceAtlas2.*;
import org.gephi.preview.api.*;
import org.gephi.project.api.*;
import org.openide.util.Lookup;

public class Gephi {
    public static void main(String[] paths) throws Exception {
        ProjectController projects = service(ProjectController.class);
        for (String path : paths) {
            projects.newProject();
            Workspace workspace = projects.getCurrentWorkspace();
            Container container = service(ImportController.class).importFile(new File(path));
            Set<String> issues = new TreeSet<>();
            collect(container, issues);
            if (!container.verify()) throw new IllegalStateException(path); // as the import dialog does
            collect(container, issues);
            service(ImportController.class).process(container, new DefaultProcessor(), workspace);
            collect(container, issues);
            GraphModel model = service(GraphController.class).getGraphModel(workspace);
            int steps = Integer.getInteger("forceatlas2", 0);
            if (steps > 0) forceAtlas2(model, steps);
            Files.writeString(Path.of(path + ".json"), json(model, issues));
            if (new File(path).getName().startsWith("picture")) render(workspace, new File(path + ".svg"));
        }
        System.exit(0);
    }

    static <T> T service(Class<T> type) {
        return Lookup.getDefault().lookup(type);
    }

    // Each stage of an import overwrites the report of the one before.
    static void collect(Container container, Set<String> issues) {
        container.getReport().close();
        for (Issue issue : container.getReport().getIssuesList(1000)) issues.add(issue.getLevel() + ": " + issue.getMessage());
    }

    static String json(GraphModel model, Set<String> issues) {
        List<Object> nodes = new ArrayList<>(), edges = new ArrayList<>();
        for (Node node : model.getGraph().getNodes().toArray())
            nodes.add(Map.of("id", node.getId(), "label", String.valueOf(node.getLabel()), "x", node.x(), "y", node.y(),
                "size", node.size(), "color", "#%06x".formatted(node.getRGBA() & 0xffffff), "data", data(node)));
        for (Edge edge : model.getGraph().getEdges().toArray())
            edges.add(Map.of("source", edge.getSource().getId(), "target", edge.getTarget().getId(), "weight", edge.getWeight(),
                "label", Objects.toString(edge.getLabel(), ""), "directed", edge.isDirected(), "data", data(edge)));
        return new GsonBuilder().serializeSpecialFloatingPointValues().create().toJson(Map.of("issues", issues, "nodes", nodes,
            "edges", edges, "node_types", types(model.getNodeTable()), "edge_types", types(model.getEdgeTable())));
    }

    static Map<String, Object> data(Element element) {
        Map<String, Object> values = new HashMap<>();
        for (Column column : element.getAttributeColumns())
            if (!column.isProperty()) values.put(column.getTitle(), element.getAttribute(column));
        return values;
    }

    static Map<String, String> types(Table table) {
        Map<String, String> types = new HashMap<>();
        for (Column column : table.toArray())
            if (!column.isProperty()) types.put(column.getTitle(), column.getTypeClass().getSimpleName());
        return types;
    }

    static void forceAtlas2(GraphModel model, int steps) {
        Random random = new Random(0);
        for (Node node : model.getGraph().getNodes().toArray())
            node.setPosition(1000 * random.nextFloat() - 500, 1000 * random.nextFloat() - 500);
        ForceAtlas2 layout = new ForceAtlas2Builder().buildLayout();
        layout.setGraphModel(model);
        layout.resetPropertiesValues();
        layout.initAlgo();
        for (int step = 0; step < steps; step++) layout.goAlgo();
        layout.endAlgo();
    }

    static void render(Workspace workspace, File file) throws Exception {
        PreviewProperties preview = service(PreviewController.class).getModel(workspace).getProperties();
        preview.putValue(PreviewProperty.SHOW_NODE_LABELS, Boolean.getBoolean("labels"));
        SVGExporter exporter = new SVGExporter();
        exporter.setWorkspace(workspace);
        service(ExportController.class).exportFile(file, exporter);
    }
}
