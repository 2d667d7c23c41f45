package io.github.iplock.iplock.spring;

import java.util.HexFormat;
import java.util.regex.Pattern;

/** Names scenes after routes, in the characters that the daemon takes. */
final class SceneNames {

    private static final int MAX_LENGTH = 64;
    private static final Pattern VALID = Pattern.compile("[A-Za-z0-9][\\w-]{0,63}");
    /** A template whose name can be told from its neighbours'. */
    private static final Pattern PLAIN = Pattern.compile("[A-Za-z0-9/{}-]*");

    private SceneNames() {
    }

    static boolean isValid(String scene) {
        return VALID.matcher(scene).matches();
    }

    static String ofRoute(String httpMethod, String template) {
        String name = httpMethod + template.replaceAll("[{}]", "").replaceAll("[^A-Za-z0-9-]", "_");
        if (PLAIN.matcher(template).matches() && isValid(name)) {
            return name;
        }
        return withDigest(name, httpMethod + template);
    }

    static String ofAnonymous(String scene) {
        String name = scene + "_anon";
        return isValid(name) ? name : withDigest(name, name);
    }

    /** Keeps routes apart whose names have lost something. */
    private static String withDigest(String name, String source) {
        String suffix = "_" + HexFormat.of().toHexDigits(source.hashCode());
        return name.substring(0, Math.min(name.length(), MAX_LENGTH - suffix.length())) + suffix;
    }
}
